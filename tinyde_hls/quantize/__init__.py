"""From a float graph and calibration inputs to an integer graph."""
