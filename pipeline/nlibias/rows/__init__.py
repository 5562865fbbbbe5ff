"""One small module per choice of training rows. A method names its module in params.yaml."""
