"""Cases from the exports of tracing tools."""
