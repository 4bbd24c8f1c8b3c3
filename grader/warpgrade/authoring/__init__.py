"""Makes courses and assignments, proves them sound, and fits their speed thresholds to a GPU."""
