"""The model on its way to the robot: exporting it, and running the export on new footage."""
