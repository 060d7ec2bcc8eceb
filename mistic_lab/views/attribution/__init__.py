"""Attributions, as they are drawn."""
