"""Isolated execution of jobs."""
