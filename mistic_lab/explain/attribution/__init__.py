"""Sharing a prediction out among features."""
