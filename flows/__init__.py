"""Prefect flows: thin wrappers around the steps."""
