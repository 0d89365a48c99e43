"""The Action: its inputs, and all that it tells GitHub."""
