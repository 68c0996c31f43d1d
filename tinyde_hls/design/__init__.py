"""The design folder: what `generate` writes and the other commands open."""
