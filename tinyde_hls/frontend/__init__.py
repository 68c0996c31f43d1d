"""Reading and writing models. Only ``options`` can be imported without torch."""
