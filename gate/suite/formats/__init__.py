"""YAML, JSON and tables: read with the line of each value, and written back."""
