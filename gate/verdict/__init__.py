"""Score the trials, compare them with the baseline and apply the rules, with no I/O."""
