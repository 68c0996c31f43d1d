"""The float and integer graphs. Nothing here imports torch."""
