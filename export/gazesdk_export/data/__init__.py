"""Training data: labelling, reading and augmenting it."""
