"""Uncertainty scores in floating point, and how closely fixed point follows them."""
