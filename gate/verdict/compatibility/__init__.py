"""Say whether each change to a tool breaks calls that were valid, adds to them, or only rewords."""
