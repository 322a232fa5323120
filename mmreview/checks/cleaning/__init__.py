"""Leave a review with its author's own words, and a name only if it is one person's."""
