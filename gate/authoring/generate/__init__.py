"""`generate`: cases that a model drafts."""
