"""The baseline's file."""
