"""Cases from logs of requests and replies."""
