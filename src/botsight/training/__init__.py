"""Training a detector on `data/dataset`."""
