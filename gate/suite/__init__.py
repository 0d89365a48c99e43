"""The user's files, turned into cases or into located errors."""
