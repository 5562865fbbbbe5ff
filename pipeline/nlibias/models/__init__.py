"""The networks, how text reaches them, and the one predictor."""
