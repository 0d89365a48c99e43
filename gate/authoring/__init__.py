"""Help a person write a suite: start one, draft cases, and say where it is weak."""
