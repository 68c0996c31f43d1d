"""The system around a kernel on a board, in LiteX. Only ``plan`` imports without the extra."""
