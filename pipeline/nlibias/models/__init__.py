"""The networks, how text reaches them, the one loader and the one predictor."""
