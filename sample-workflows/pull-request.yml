# What `toolcall-gate init` writes.
name: Tool calls
on:
  pull_request:
    types: [opened, synchronize, reopened, labeled, unlabeled] # for the label toolcall-baseline
  merge_group:
  push:
    branches: [main] # fills the cache that pull requests start from
  schedule:
    - cron: "17 3 * * *" # asks the model anew, since a provider can change under you
  workflow_dispatch:
permissions: {}
concurrency:
  group: ${{ github.workflow }}-${{ github.event_name }}-${{ github.ref }}
  cancel-in-progress: ${{ github.event_name == 'pull_request' }}
jobs:
  gate:
    runs-on: ubuntu-latest
    permissions:
      contents: read
      pull-requests: write # the comment
      issues: write # the issue for a night that fails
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
          blame: true
          issue-on-failure: true
        env:
          OPENAI_API_KEY: ${{ secrets.OPENAI_API_KEY }}
      - uses: org/toolcall-gate@v1
        if: ${{ !cancelled() && github.event_name == 'schedule' }}
        with:
          command: probe
          issue-on-failure: true
          out: toolcall-gate-report/probe
        env:
          OPENAI_API_KEY: ${{ secrets.OPENAI_API_KEY }}
      - uses: actions/cache/save@cdf6c1fa76f9f475f3d7449005a359c84ca0f306 # v5.0.3
        if: ${{ !cancelled() }}
        with:
          path: .toolcall-cache
          key: toolcall-${{ github.run_id }}-${{ github.run_attempt }}
      - uses: actions/upload-artifact@043fb46d1a93c77aae656e7c1c64a875d1fc6a0a # v7.0.1
        if: ${{ !cancelled() }}
        with:
          name: toolcall-gate-report
          path: toolcall-gate-report
