"""What is tested, and one trial against it."""
