"""Pure helpers for JSON values: parsing, schemas, matchers, masking."""
