"""Fault drills: the gate plays the model and the tools, and watches what the user's agent does."""
