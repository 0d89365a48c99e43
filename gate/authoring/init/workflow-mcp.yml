name: Tool calls
on:
  pull_request:
  merge_group:
permissions: {}
jobs:
  # Finds breaking changes to the tools. It needs no model and no key, so it runs on forks too.
  diff:
    runs-on: ubuntu-latest
    permissions:
      contents: read
      pull-requests: write # its own comment; a fork gets only the job summary
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      # Install your MCP server here.
      - uses: org/toolcall-gate/host@v1
        with:
          command: diff

  # A job's `if` cannot read secrets. This lets `run` show as skipped, not passed, with no key.
  key:
    runs-on: ubuntu-latest
    outputs:
      present: ${{ steps.look.outputs.present }}
    steps:
      - id: look
        env:
          PRESENT: ${{ secrets.MODEL_KEY != '' }}
        run: |
          echo "present=$PRESENT" >> "$GITHUB_OUTPUT"
          if [ "$PRESENT" != true ]; then
            echo "::warning::No model was asked, since this run has no secret MODEL_KEY."
          fi

  # Asks the model, to see whether it still calls the right tools.
  run:
    needs: key
    if: needs.key.outputs.present == 'true'
    runs-on: ubuntu-latest
    permissions:
      contents: read
      pull-requests: write # the comment
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      # Install your MCP server here.
      - uses: org/toolcall-gate/host@v1
        with:
          api-key: ${{ secrets.MODEL_KEY }} # the server is not given it
          blame: true
