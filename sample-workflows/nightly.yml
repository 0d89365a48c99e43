# A nightly run that keeps a history, so that its issue says since when. Use it in place of the
# `schedule` in the workflow that `init` writes.
name: Tool calls, nightly
on:
  schedule:
    - cron: "17 3 * * *" # off the hour, when GitHub drops fewer runs
  workflow_dispatch:
permissions: {}
concurrency: toolcall-gate-nightly # one at a time, so that no run is lost from the history
jobs:
  gate:
    runs-on: ubuntu-latest
    permissions:
      contents: read
      issues: write # the tracking issue
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - uses: actions/cache/restore@cdf6c1fa76f9f475f3d7449005a359c84ca0f306 # v5.0.3
        with:
          path: toolcall-gate-report/history.jsonl
          key: nightly-history-${{ github.run_id }}-${{ github.run_attempt }}
          restore-keys: nightly-history-
      - uses: org/toolcall-gate@v1
        with:
          api-key: ${{ secrets.LLM_API_KEY }}
          history: toolcall-gate-report/history.jsonl
          issue-on-failure: true
      - uses: actions/cache/save@cdf6c1fa76f9f475f3d7449005a359c84ca0f306 # v5.0.3
        if: ${{ always() }}
        with:
          path: toolcall-gate-report/history.jsonl
          key: nightly-history-${{ github.run_id }}-${{ github.run_attempt }}
      - uses: actions/upload-artifact@043fb46d1a93c77aae656e7c1c64a875d1fc6a0a # v7.0.1
        if: ${{ !cancelled() }}
        with:
          name: toolcall-gate-report
          path: toolcall-gate-report
  probe:
    runs-on: ubuntu-latest
    permissions:
      contents: read
      issues: write # the tracking issue
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - uses: org/toolcall-gate@v1
        with:
          command: probe
          api-key: ${{ secrets.LLM_PROBE_API_KEY }} # its own key, which can have a small quota
          comment-key: probe
          issue-on-failure: true
      - uses: actions/upload-artifact@043fb46d1a93c77aae656e7c1c64a875d1fc6a0a # v7.0.1
        if: ${{ !cancelled() }}
        with:
          name: toolcall-gate-probe
          path: toolcall-gate-report
