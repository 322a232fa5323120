"""Alembic's scripts. Each revision brings a store from the format before it to its own."""
