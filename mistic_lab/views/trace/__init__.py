"""A run's events, as they are drawn."""
