"""Learning a machine from data."""
