"""The science: structures, recipes and their rubrics."""
