"""A CI gate for LLM tool calling. `gate.testing` is the only public Python API."""

__version__ = "1.1.0"
