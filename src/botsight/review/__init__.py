"""Comparing and auditing models from what git holds. Nothing here needs torch, pandas or an image."""
