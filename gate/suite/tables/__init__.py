"""Cases from the rows of a sheet or a home-made suite, for `dataset` and `import` alike."""
