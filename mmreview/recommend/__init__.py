"""Recommendations from reviews, each weighted by how far it can be trusted."""
