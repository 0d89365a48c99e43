"""One two-way codec for each protocol, and vendors as data. Nothing here does I/O."""
