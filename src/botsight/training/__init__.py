"""Training a model on `data/dataset`."""
