"""What each command does from start to end: load, run, decide and write."""
