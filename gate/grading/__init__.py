"""An expectation and a reply in, findings out. No I/O."""
