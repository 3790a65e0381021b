"""`botsight label`: a local page for clicking points."""
