"""Errors, safe writes, progress and paths. Nothing here may decide a number: see `fingerprints`."""
