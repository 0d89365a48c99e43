"""The config: its keys, its flags, and each target's endpoint."""
