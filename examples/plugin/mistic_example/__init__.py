"""One mistic-lab plugin of each kind. Nothing is imported here, so each loads on its own."""
