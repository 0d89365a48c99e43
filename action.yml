# Written by `make generated`.
name: toolcall-gate
description: Fail the build when an LLM's tool calling gets worse, and say exactly how.
branding: {icon: check-circle, color: green}
runs: {using: docker, image: Dockerfile}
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
  accuracy:
    description: "From 0 to 1. With several targets, that of the one that fell most."
  baseline-accuracy:
    description: "That target's accuracy in the baseline. Empty if it has none."
  drop:
    description: "How far it fell. An unlisted case counts as passing before. A gain is negative."
  unstable:
    description: "How many cases are unstable."
  report-dir:
    description: "The folder of reports, from the repository's root."
