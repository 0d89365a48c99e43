"""Find keys and personal data, and mask them."""
