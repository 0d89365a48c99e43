"""Find the line of a user's source on which a text stands."""
