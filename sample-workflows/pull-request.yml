name: Tool calls
on:
  pull_request:
  merge_group:
permissions: {}
concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true
jobs:
  gate:
    runs-on: ubuntu-latest
    permissions:
      contents: read
      pull-requests: write # the comment
      checks: write # the JUnit check
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - uses: org/toolcall-gate@v1
        with:
          api-key: ${{ secrets.LLM_API_KEY }}
      - uses: mikepenz/action-junit-report@3585e9575db828022551b4231f165eb59a0e74e3 # v5.6.2
        if: ${{ !cancelled() && !github.event.pull_request.head.repo.fork }}
        with:
          report_paths: toolcall-gate-report/junit.xml
          skip_annotations: true # the gate makes its own
      - uses: actions/upload-artifact@043fb46d1a93c77aae656e7c1c64a875d1fc6a0a # v7.0.1
        if: ${{ !cancelled() }}
        with:
          name: toolcall-gate-report
          path: toolcall-gate-report
