"""Edit a user's file in place, and keep the rest of it as it is."""
