"""Grade a model's replies against what a case expects, and return findings. It does no I/O."""
