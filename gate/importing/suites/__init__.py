"""Cases from other tools' suites, and from home-made ones."""
