"""`nlibias audit` and `nlibias calibrate`. Start at `run.py`; each question is in `checks/`."""
