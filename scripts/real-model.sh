#!/bin/sh
# The example against a real endpoint: record a baseline, pass unchanged, fail after a careless edit.
set -eu
: "${LLM_BASE_URL:?set it to an OpenAI-compatible address, such as http://127.0.0.1:8080/v1}"
export LLM_MAX_TOKENS="${LLM_MAX_TOKENS:-128}"
work="${WORK:-$(mktemp -d)}"
mkdir -p "$work"
cp -R gate/example/. "$work"
# A very small model that may make several calls in a reply goes on until it is cut off.
awk '{ print } /max_tokens/ { print "    params: {parallel_tool_calls: false}" }' \
  gate/example/toolcall-gate.yaml >"$work/toolcall-gate.yaml"
cd "$work"
# Such a model also obeys the instruction that one conversation plants, and no baseline excuses that.
rm cases/conversations.yaml

expect() {
  wanted=$1 && shift && code=0
  toolcall-gate "$@" --concurrency "${CONCURRENCY:-1}" ${LLM_API_KEY:+--api-key-env LLM_API_KEY} || code=$?
  [ "$code" = "$wanted" ] || { echo "expected exit $wanted, got $code" >&2; exit 1; }
}

expect 0 baseline --out baseline-report
expect 0 run --out unchanged-report
# The careless edit: a new tool that looks too much like find_order.
echo '[{"name": "lookup_order", "description": "Look up an order in the old archive.",
  "parameters": {"type": "object", "required": ["order_id"],
    "properties": {"order_id": {"type": "string", "description": "Such as A-1000"}}}},' >edited.json
tail -n +2 tools.json >>edited.json
mv edited.json tools.json
expect 1 run --out edited-report
echo "As expected. The reports are in $work."
