"""From phone photos and robot frames to a detector with scores that can be believed."""
