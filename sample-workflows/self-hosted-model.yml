name: Tool calls, on a self-hosted model
on:
  pull_request:
    types: [opened, synchronize, reopened, labeled, unlabeled] # for the label toolcall-baseline
  merge_group:
permissions: {}
jobs:
  gate:
    runs-on: ubuntu-latest
    permissions:
      contents: read
      pull-requests: write # the comment
    services:
      ollama:
        image: ollama/ollama:0.12.6
        ports: ["11434:11434"]
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - name: Pull the model
        run: >-
          curl --fail-with-body --retry 10 --retry-all-errors http://localhost:11434/api/pull
          --data '{"model": "qwen2.5:1.5b", "stream": false}'
      - uses: org/toolcall-gate@v1
        with:
          base-url: http://ollama:11434/v1 # by name: localhost would be the Action's own container
          model: qwen2.5:1.5b
          concurrency: 1
