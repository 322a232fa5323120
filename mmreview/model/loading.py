"""Registers the task; filled in with the model."""
