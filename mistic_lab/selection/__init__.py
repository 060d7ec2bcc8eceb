"""Rankers, greedy and annealed searches, and the knee."""
