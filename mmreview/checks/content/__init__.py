"""The content check: noise views, which belong to no class, and whatever a shop's own rules forbid."""
