"""The five steps of a run, as plain functions."""
