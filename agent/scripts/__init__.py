"""Python scripts: the environment that they run in, and their pre-flight."""
