name: toolcall-gate
description: Fail the build when an LLM's tool calling gets worse.
inputs:
  config:
    description: "The config. Default: toolcall-gate.yaml."
runs:
  using: docker
  image: Dockerfile
