# Written by `make generated`.
name: toolcall-gate on the host
description: Fail the build when an LLM's tool calling gets worse, and say exactly how.
branding: {icon: check-circle, color: green}
inputs:
  command:
    description: "One of run, baseline, probe, report, drill, diff. Default: run."
  api-key:
    description: "The model's key, from a secret."
  github-token:
    description: "For the comment and the base branch's baseline. Default: the job's."
    default: ${{ github.token }}
  working-directory:
    description: "Where to run. Default: the repository's root."
  comment:
    description: "always, on-failure or never. Default: always."
  comment-key:
    description: "Gives this step its own comment and issue, as a matrix needs."
  baseline-ref:
    description: "Judge by the baseline and rules of the base branch (base), or by the pull request's own (head). Default: base, unless it has the label toolcall-baseline."
  issue-on-failure:
    description: "true keeps an issue open while a scheduled run fails."
  allow-pull-request-target:
    description: "true accepts that a pull request's config can send your key anywhere."
  config:
    description: "The config. Default: toolcall-gate.yaml."
  dataset:
    description: "Files of cases."
  baseline:
    description: "The baseline. Default: toolcall-baseline.json."
  max-drop:
    description: "The fall in accuracy that passes. Default: 5%."
  min-accuracy:
    description: "The lowest accuracy that passes."
  model:
    description: "The model to ask."
  base-url:
    description: "The endpoint's address."
  protocol:
    description: "The endpoint's protocol. Default: openai-chat."
  api-key-env:
    description: "The variable that holds the key."
  target:
    description: "Only these targets."
  case:
    description: "Only the cases with these ids."
  tag:
    description: "Only the cases with any of these tags."
  capability:
    description: "Only these capabilities."
  concurrency:
    description: "Requests at once. Default: 8."
  out:
    description: "Where the reports go. Default: toolcall-gate-report."
  confirm:
    description: "Fresh trials in doubt: as many as it takes, or at most N a case. Default: auto."
  cache:
    description: "Keep replies here, and replay them. Default: the config's."
  fresh:
    description: "Ask anew, and refill the cache."
  offline:
    description: "Only replay. Needs no key; a miss is unanswered."
  max-requests:
    description: "Stop after this many."
  dry-run:
    description: "Count the requests, and send none."
  blame:
    description: "On a regression, find the edit that caused it."
  failed:
    description: "Only the cases that failed in the last run."
  shard:
    description: "Only this part of the cases."
  history:
    description: "Append a line about this run to this file."
  from:
    description: "Record a finished run's results.json."
  tools-only:
    description: "For baseline: record the tools, and ask no model."
  results:
    description: "For report: the results.json files, or globs."
  tool-files:
    description: "For diff: the old and the new file of tools. Default: use the baseline."
outputs:
  verdict:
    description: "pass, fail, invalid or inconclusive. Empty after a dry run."
    value: ${{ steps.unix.outputs.verdict || steps.windows.outputs.verdict }}
  accuracy:
    description: "From 0 to 1. With several targets, that of the one that fell most."
    value: ${{ steps.unix.outputs.accuracy || steps.windows.outputs.accuracy }}
  baseline-accuracy:
    description: "That target's accuracy in the baseline. Empty if it has none."
    value: ${{ steps.unix.outputs.baseline-accuracy || steps.windows.outputs.baseline-accuracy }}
  drop:
    description: "How far it fell. An unlisted case counts as passing before. A gain is negative."
    value: ${{ steps.unix.outputs.drop || steps.windows.outputs.drop }}
  unstable:
    description: "How many cases are unstable."
    value: ${{ steps.unix.outputs.unstable || steps.windows.outputs.unstable }}
  report-dir:
    description: "The folder of reports, from the repository's root."
    value: ${{ steps.unix.outputs.report-dir || steps.windows.outputs.report-dir }}
runs:
  using: composite
  steps:
    - id: python
      uses: actions/setup-python@a309ff8b426b58ec0e2a45f0f869d46889d02405 # v6.2.0
      with:
        python-version: "3.12"
        update-environment: false # the job keeps its own Python
    # Without LD_LIBRARY_PATH, that Python may not find its library on a self-hosted runner.
    - id: install
      name: Install toolcall-gate
      shell: bash
      run: |
        export LD_LIBRARY_PATH="${TOOLCALL_GATE_BASE_PYTHON%/bin/*}/lib${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}"
        "$TOOLCALL_GATE_BASE_PYTHON" -I "$GITHUB_ACTION_PATH/install.py"
      env:
        TOOLCALL_GATE_BASE_PYTHON: ${{ steps.python.outputs.python-path }}
    # `exec` lets a cancellation reach the gate. -I keeps the job's PYTHONPATH away from it.
    - id: unix
      name: Run toolcall-gate
      if: runner.os != 'Windows'
      shell: bash
      run: |
        export LD_LIBRARY_PATH="${TOOLCALL_GATE_BASE_PYTHON%/bin/*}/lib${LD_LIBRARY_PATH+:$LD_LIBRARY_PATH}"
        exec "$TOOLCALL_GATE_PYTHON" -I -u -X utf8 "$GITHUB_ACTION_PATH/start.py"
      env:
        TOOLCALL_GATE_BASE_PYTHON: ${{ steps.python.outputs.python-path }}
        TOOLCALL_GATE_PYTHON: ${{ steps.install.outputs.python }}
        TOOLCALL_GATE_ON_HOST: "1"
        TOOLCALL_GATE_INPUT_COMMAND: ${{ inputs.command }}
        TOOLCALL_GATE_INPUT_API_KEY: ${{ inputs.api-key }}
        TOOLCALL_GATE_INPUT_GITHUB_TOKEN: ${{ inputs.github-token }}
        TOOLCALL_GATE_INPUT_WORKING_DIRECTORY: ${{ inputs.working-directory }}
        TOOLCALL_GATE_INPUT_COMMENT: ${{ inputs.comment }}
        TOOLCALL_GATE_INPUT_COMMENT_KEY: ${{ inputs.comment-key }}
        TOOLCALL_GATE_INPUT_BASELINE_REF: ${{ inputs.baseline-ref }}
        TOOLCALL_GATE_INPUT_ISSUE_ON_FAILURE: ${{ inputs.issue-on-failure }}
        TOOLCALL_GATE_INPUT_ALLOW_PULL_REQUEST_TARGET: ${{ inputs.allow-pull-request-target }}
        TOOLCALL_GATE_INPUT_CONFIG: ${{ inputs.config }}
        TOOLCALL_GATE_INPUT_DATASET: ${{ inputs.dataset }}
        TOOLCALL_GATE_INPUT_BASELINE: ${{ inputs.baseline }}
        TOOLCALL_GATE_INPUT_MAX_DROP: ${{ inputs.max-drop }}
        TOOLCALL_GATE_INPUT_MIN_ACCURACY: ${{ inputs.min-accuracy }}
        TOOLCALL_GATE_INPUT_MODEL: ${{ inputs.model }}
        TOOLCALL_GATE_INPUT_BASE_URL: ${{ inputs.base-url }}
        TOOLCALL_GATE_INPUT_PROTOCOL: ${{ inputs.protocol }}
        TOOLCALL_GATE_INPUT_API_KEY_ENV: ${{ inputs.api-key-env }}
        TOOLCALL_GATE_INPUT_TARGET: ${{ inputs.target }}
        TOOLCALL_GATE_INPUT_CASE: ${{ inputs.case }}
        TOOLCALL_GATE_INPUT_TAG: ${{ inputs.tag }}
        TOOLCALL_GATE_INPUT_CAPABILITY: ${{ inputs.capability }}
        TOOLCALL_GATE_INPUT_CONCURRENCY: ${{ inputs.concurrency }}
        TOOLCALL_GATE_INPUT_OUT: ${{ inputs.out }}
        TOOLCALL_GATE_INPUT_CONFIRM: ${{ inputs.confirm }}
        TOOLCALL_GATE_INPUT_CACHE: ${{ inputs.cache }}
        TOOLCALL_GATE_INPUT_FRESH: ${{ inputs.fresh }}
        TOOLCALL_GATE_INPUT_OFFLINE: ${{ inputs.offline }}
        TOOLCALL_GATE_INPUT_MAX_REQUESTS: ${{ inputs.max-requests }}
        TOOLCALL_GATE_INPUT_DRY_RUN: ${{ inputs.dry-run }}
        TOOLCALL_GATE_INPUT_BLAME: ${{ inputs.blame }}
        TOOLCALL_GATE_INPUT_FAILED: ${{ inputs.failed }}
        TOOLCALL_GATE_INPUT_SHARD: ${{ inputs.shard }}
        TOOLCALL_GATE_INPUT_HISTORY: ${{ inputs.history }}
        TOOLCALL_GATE_INPUT_FROM: ${{ inputs.from }}
        TOOLCALL_GATE_INPUT_TOOLS_ONLY: ${{ inputs.tools-only }}
        TOOLCALL_GATE_INPUT_RESULTS: ${{ inputs.results }}
        TOOLCALL_GATE_INPUT_TOOL_FILES: ${{ inputs.tool-files }}
    # Git's bash would put its own programs first on the user's PATH.
    - id: windows
      name: Run toolcall-gate
      if: runner.os == 'Windows'
      shell: cmd # zizmor: ignore[misfeature] it expands only the runner's own paths
      run: |
        "%TOOLCALL_GATE_PYTHON%" -I -u -X utf8 "%GITHUB_ACTION_PATH%\start.py"
      env:
        TOOLCALL_GATE_PYTHON: ${{ steps.install.outputs.python }}
        TOOLCALL_GATE_ON_HOST: "1"
        TOOLCALL_GATE_INPUT_COMMAND: ${{ inputs.command }}
        TOOLCALL_GATE_INPUT_API_KEY: ${{ inputs.api-key }}
        TOOLCALL_GATE_INPUT_GITHUB_TOKEN: ${{ inputs.github-token }}
        TOOLCALL_GATE_INPUT_WORKING_DIRECTORY: ${{ inputs.working-directory }}
        TOOLCALL_GATE_INPUT_COMMENT: ${{ inputs.comment }}
        TOOLCALL_GATE_INPUT_COMMENT_KEY: ${{ inputs.comment-key }}
        TOOLCALL_GATE_INPUT_BASELINE_REF: ${{ inputs.baseline-ref }}
        TOOLCALL_GATE_INPUT_ISSUE_ON_FAILURE: ${{ inputs.issue-on-failure }}
        TOOLCALL_GATE_INPUT_ALLOW_PULL_REQUEST_TARGET: ${{ inputs.allow-pull-request-target }}
        TOOLCALL_GATE_INPUT_CONFIG: ${{ inputs.config }}
        TOOLCALL_GATE_INPUT_DATASET: ${{ inputs.dataset }}
        TOOLCALL_GATE_INPUT_BASELINE: ${{ inputs.baseline }}
        TOOLCALL_GATE_INPUT_MAX_DROP: ${{ inputs.max-drop }}
        TOOLCALL_GATE_INPUT_MIN_ACCURACY: ${{ inputs.min-accuracy }}
        TOOLCALL_GATE_INPUT_MODEL: ${{ inputs.model }}
        TOOLCALL_GATE_INPUT_BASE_URL: ${{ inputs.base-url }}
        TOOLCALL_GATE_INPUT_PROTOCOL: ${{ inputs.protocol }}
        TOOLCALL_GATE_INPUT_API_KEY_ENV: ${{ inputs.api-key-env }}
        TOOLCALL_GATE_INPUT_TARGET: ${{ inputs.target }}
        TOOLCALL_GATE_INPUT_CASE: ${{ inputs.case }}
        TOOLCALL_GATE_INPUT_TAG: ${{ inputs.tag }}
        TOOLCALL_GATE_INPUT_CAPABILITY: ${{ inputs.capability }}
        TOOLCALL_GATE_INPUT_CONCURRENCY: ${{ inputs.concurrency }}
        TOOLCALL_GATE_INPUT_OUT: ${{ inputs.out }}
        TOOLCALL_GATE_INPUT_CONFIRM: ${{ inputs.confirm }}
        TOOLCALL_GATE_INPUT_CACHE: ${{ inputs.cache }}
        TOOLCALL_GATE_INPUT_FRESH: ${{ inputs.fresh }}
        TOOLCALL_GATE_INPUT_OFFLINE: ${{ inputs.offline }}
        TOOLCALL_GATE_INPUT_MAX_REQUESTS: ${{ inputs.max-requests }}
        TOOLCALL_GATE_INPUT_DRY_RUN: ${{ inputs.dry-run }}
        TOOLCALL_GATE_INPUT_BLAME: ${{ inputs.blame }}
        TOOLCALL_GATE_INPUT_FAILED: ${{ inputs.failed }}
        TOOLCALL_GATE_INPUT_SHARD: ${{ inputs.shard }}
        TOOLCALL_GATE_INPUT_HISTORY: ${{ inputs.history }}
        TOOLCALL_GATE_INPUT_FROM: ${{ inputs.from }}
        TOOLCALL_GATE_INPUT_TOOLS_ONLY: ${{ inputs.tools-only }}
        TOOLCALL_GATE_INPUT_RESULTS: ${{ inputs.results }}
        TOOLCALL_GATE_INPUT_TOOL_FILES: ${{ inputs.tool-files }}
