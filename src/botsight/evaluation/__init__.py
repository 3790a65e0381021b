"""Running a model on held-out frames and scoring what it finds."""
