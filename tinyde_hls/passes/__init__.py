"""Float graph to float graph. ``pipeline.py`` lists the passes in order."""
