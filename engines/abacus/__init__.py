"""ABACUS: plane-wave density-functional theory."""
