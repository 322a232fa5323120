"""Score a whole file of reviews, on one machine or many."""
