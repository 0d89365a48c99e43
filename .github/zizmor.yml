rules:
  unpinned-uses:
    config:
      policies:
        org/toolcall-gate/*: ref-pin
        "*": hash-pin
