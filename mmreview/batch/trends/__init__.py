"""A shop's reviews over time and by stars, as the report shows them."""
