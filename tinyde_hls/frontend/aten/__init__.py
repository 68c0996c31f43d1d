"""The ATen operators that can be imported, by subject. ``table`` lists them all."""
