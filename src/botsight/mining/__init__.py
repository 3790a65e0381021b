"""Finding the frames of new footage that are most worth labelling."""
