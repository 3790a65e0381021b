"""What the model is for. Each task supplies its labels, model, scores and answers to the same stages."""
