"""Uncertainty scores in floating point, figures of merit, and the pages that show them."""
