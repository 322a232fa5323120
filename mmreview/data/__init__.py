"""Tables, photos and feature files as users save them."""
