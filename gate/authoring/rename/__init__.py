"""`rename`: a new name in the cases, the config and the baseline."""
