"""`dvc repro` in parallel: one coordinator keeps DVC's records, and Dask workers run commands."""
