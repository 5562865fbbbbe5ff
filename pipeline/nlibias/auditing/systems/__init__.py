"""What is audited: models, functions and files of predictions, and the answers that they give."""
