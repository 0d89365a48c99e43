"""Find the edit behind a regression."""
