"""Make what the model does now the expectation of a case."""
