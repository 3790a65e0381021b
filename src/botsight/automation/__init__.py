"""Whole runs of the DAG that nobody watches: sweeps, and retraining on uploads. Each works in a clone."""
