name: CI
on:
  pull_request:
  push:
    branches: [main]
permissions:
  contents: read
jobs:
  checks:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - uses: actions/setup-python@a309ff8b426b58ec0e2a45f0f869d46889d02405 # v6.2.0
        with:
          python-version: "3.12"
      - run: |
          go install github.com/rhysd/actionlint/cmd/actionlint@v1.7.12
          echo "$(go env GOPATH)/bin" >>"$GITHUB_PATH"
      - run: .ci/run
      - run: make test-container test-host
  action:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - id: gate
        uses: ./ # zizmor: ignore[self-repository] actionlint checks inputs only in this form
        continue-on-error: true
        with:
          working-directory: gate/example
          base-url: http://127.0.0.1:9/v1
          comment: never
      - name: An endpoint that is not there must be inconclusive
        run: test "$VERDICT" = inconclusive && test -O "$REPORTS/junit.xml"
        env:
          VERDICT: ${{ steps.gate.outputs.verdict }}
          REPORTS: ${{ steps.gate.outputs.report-dir }}
  host-action:
    strategy:
      matrix:
        os: [ubuntu-latest, macos-latest, windows-latest]
    runs-on: ${{ matrix.os }}
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - id: gate
        uses: ./host # zizmor: ignore[self-repository] actionlint checks inputs only in this form
        continue-on-error: true
        with:
          working-directory: gate/example
          base-url: http://127.0.0.1:9/v1
          comment: never
      - name: An endpoint that is not there must be inconclusive
        shell: bash
        run: test "$VERDICT" = inconclusive && test -s "$REPORTS/junit.xml"
        env:
          VERDICT: ${{ steps.gate.outputs.verdict }}
          REPORTS: ${{ steps.gate.outputs.report-dir }}
