"""Wire formats: build a request, fold a stream, parse a reply. Nothing here does I/O."""
