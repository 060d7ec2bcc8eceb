"""Refining a panel by random moves."""
