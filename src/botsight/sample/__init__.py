"""The synthetic sample: a small robot's world, rendered without any download."""
