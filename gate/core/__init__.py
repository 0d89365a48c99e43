"""The shared vocabulary, and pure helpers for JSON, schemas, matchers and masking."""
