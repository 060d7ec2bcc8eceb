"""The nearest rows with another prediction."""
