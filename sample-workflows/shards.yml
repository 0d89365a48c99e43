name: Tool calls, in shards
on:
  pull_request:
    types: [opened, synchronize, reopened, labeled, unlabeled] # for the label toolcall-baseline
  merge_group:
permissions: {}
jobs:
  shard:
    strategy:
      fail-fast: false
      matrix:
        index: [1, 2, 3, 4]
    runs-on: ubuntu-latest
    permissions:
      contents: read
      pull-requests: read # its labels
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - uses: org/toolcall-gate@v1
        with:
          api-key: ${{ secrets.LLM_API_KEY }}
          shard: ${{ matrix.index }}/4
      - uses: actions/upload-artifact@043fb46d1a93c77aae656e7c1c64a875d1fc6a0a # v7.0.1
        if: ${{ !cancelled() }}
        with:
          name: shard-${{ matrix.index }}
          path: toolcall-gate-report
  verdict: # make this job the required check
    needs: shard
    if: ${{ always() }} # a skipped job would count as passed
    runs-on: ubuntu-latest
    permissions:
      pull-requests: write # the comment
    steps:
      - uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1
        with:
          pattern: shard-*
          path: shards
      - uses: org/toolcall-gate@v1
        with:
          command: report
          results: shards/**/results.json
