"""The audit: the pipeline's predictor, scorer and page, run on someone else's model."""
