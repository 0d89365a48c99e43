# Needs no key, so it runs on a fork's pull request too.
name: Fault drills
on:
  pull_request:
  push:
    branches: [main]
permissions: {}
jobs:
  drill:
    runs-on: ubuntu-latest
    permissions:
      contents: read
      pull-requests: write # the comment
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - uses: actions/setup-python@a309ff8b426b58ec0e2a45f0f869d46889d02405 # v6.2.0
        with:
          python-version: "3.12"
      - run: pip install -r requirements.txt # the agent's own dependencies
      - uses: org/toolcall-gate/host@v1
        with:
          command: drill
