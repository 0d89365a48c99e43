"""Record a baseline, find its entries again, and keep it from being weakened."""
