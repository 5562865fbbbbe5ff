"""`dvc repro` in parallel: one coordinator writes dvc.lock, and Dask workers run commands."""
