"""`nlibias repair`: train a model on its user's pairs, and show what that changed."""
