name: Tool calls
on:
  pull_request:
  merge_group:
  push:
    branches: [main] # fills the cache that pull requests start from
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
      - uses: actions/cache/restore@cdf6c1fa76f9f475f3d7449005a359c84ca0f306 # v5.0.3
        with:
          path: .toolcall-cache
          key: toolcall-${{ github.run_id }}-${{ github.run_attempt }}
          restore-keys: toolcall-
      - uses: org/toolcall-gate@v1
        with:
          api-key: ${{ secrets.LLM_API_KEY }}
          confirm: 10
          blame: true
          cache: .toolcall-cache
          offline: ${{ github.event.pull_request.head.repo.full_name != github.repository && github.event_name == 'pull_request' }}
      - uses: actions/cache/save@cdf6c1fa76f9f475f3d7449005a359c84ca0f306 # v5.0.3
        if: ${{ always() }}
        with:
          path: .toolcall-cache
          key: toolcall-${{ github.run_id }}-${{ github.run_attempt }}
      - uses: mikepenz/action-junit-report@e08919a3b1fb83a78393dfb775a9c37f17d8eea6 # v6.0.1
        if: ${{ !cancelled() && !github.event.pull_request.head.repo.fork }}
        with:
          report_paths: toolcall-gate-report/junit.xml
          skip_annotations: true # the gate makes its own
      - uses: actions/upload-artifact@043fb46d1a93c77aae656e7c1c64a875d1fc6a0a # v7.0.1
        if: ${{ !cancelled() }}
        with:
          name: toolcall-gate-report
          path: toolcall-gate-report
