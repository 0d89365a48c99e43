"""Judgement in, text out: one file a format. No I/O."""
