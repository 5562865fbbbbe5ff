"""One module for each question that an audit asks. `auditing/check.py` says how to add one."""
