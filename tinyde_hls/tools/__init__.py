"""The only callers of other programs."""
