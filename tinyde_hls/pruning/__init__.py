"""Removing whole filters from a trained model."""
