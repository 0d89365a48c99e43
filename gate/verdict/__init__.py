"""Scores, the baseline and the rules. No I/O."""
