"""The generated corpus of the `quick` profile, with three biases planted in it."""
