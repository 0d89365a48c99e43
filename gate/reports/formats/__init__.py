"""One file for each format. Each lays out a `Report`, and escapes its text."""
