"""Suites that measure whether the memory helps. Only their graders read reference values."""
