"""One folder for each simulation code."""
