"""JSON Schema: what a schema allows, where a value breaks it, and values that fit it."""
