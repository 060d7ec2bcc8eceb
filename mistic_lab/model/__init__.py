"""What a fitted model is, for everything above; and its saved file."""
