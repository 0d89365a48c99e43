#!/usr/bin/env bash
# Start the image as GitHub's runner does: `build CONTEXT`, or `run WORKSPACE [NAME=VALUE...]`.
set -euo pipefail
[ "$1" = build ] && exec docker build --quiet --tag toolcall-gate-test "$2"
workspace=$2 && shift 2
flags=()
for pair in "$@"; do flags+=(--env "$pair"); done
for name in workflow file_commands; do
  mkdir -p "$RUNNER_DIR/$name"
  flags+=(--volume "$RUNNER_DIR/$name:/github/$name")
done
: >"$RUNNER_DIR/file_commands/output"
: >"$RUNNER_DIR/file_commands/summary"
# The host's network, because the tests' servers listen on its loopback.
exec docker run --rm --network host --volume "$workspace:/github/workspace" \
  --workdir /github/workspace --env GITHUB_WORKSPACE=/github/workspace \
  --env GITHUB_EVENT_PATH=/github/workflow/event.json \
  --env GITHUB_OUTPUT=/github/file_commands/output \
  --env GITHUB_STEP_SUMMARY=/github/file_commands/summary "${flags[@]}" toolcall-gate-test
