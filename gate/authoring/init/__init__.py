"""`init`: a first config, cases and workflow."""
