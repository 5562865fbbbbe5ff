"""One small module per edit of a pair. Each label follows from the edit's rule."""
