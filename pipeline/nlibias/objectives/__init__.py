"""One small module per loss. A method names its module in params.yaml."""
