"""Convert other people's files to cases, and list whatever does not carry over."""
