# A provider can change under you on a day when nobody opens a pull request.
name: Tool calls, nightly
on:
  schedule:
    - cron: "17 3 * * *" # off the hour, when GitHub drops fewer runs
  workflow_dispatch:
permissions: {}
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
      - uses: org/toolcall-gate@v1
        with:
          api-key: ${{ secrets.LLM_API_KEY }}
          confirm: 10 # and no cache, which would hide the drift that this job looks for
          issue-on-failure: true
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
