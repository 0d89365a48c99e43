"""Play rounds of trials until the verdict needs no more."""
