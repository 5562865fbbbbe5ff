"""What `nlibias audit` and `nlibias calibrate` do with scores."""
