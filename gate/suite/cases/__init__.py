"""The cases: read, checked and built for each target."""
