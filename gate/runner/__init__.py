"""Asks the targets: trials, concurrency, retries and the network."""
