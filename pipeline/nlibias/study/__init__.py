"""A study: params.yaml, its profiles, each model's plan, and results over seeds."""
