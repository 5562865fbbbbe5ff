"""An answer as the claims that its sources have to support. `splitting.py` is the way in."""
