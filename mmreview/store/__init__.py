"""The one place where reviews, readings, findings and decisions are kept."""
