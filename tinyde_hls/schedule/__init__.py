"""From an integer graph to the stages and streams that both back ends emit."""
