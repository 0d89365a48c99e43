# The CLI with no Action. It posts no comment: for that, use the host Action.
name: Tool calls, with the CLI
on: pull_request
permissions: {}
jobs:
  gate:
    strategy:
      matrix:
        os: [windows-latest, macos-latest]
    runs-on: ${{ matrix.os }}
    permissions:
      contents: read
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - uses: actions/setup-python@a309ff8b426b58ec0e2a45f0f869d46889d02405 # v6.2.0
        with:
          python-version: "3.12"
      - run: pip install git+https://github.com/org/toolcall-gate@v1
      - run: toolcall-gate run --api-key-env LLM_API_KEY
        env:
          LLM_API_KEY: ${{ secrets.LLM_API_KEY }}
      - run: cat toolcall-gate-report/comment.md >>"$GITHUB_STEP_SUMMARY"
        if: ${{ !cancelled() }}
