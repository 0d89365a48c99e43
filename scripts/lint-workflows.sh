#!/bin/sh
set -eu
copy=$(mktemp -d)
trap 'rm -rf "$copy"' EXIT
# What `init` writes for an MCP server in a folder of a workspace, which has every optional step.
mkdir -p "$copy/project/.git" "$copy/project/apps/web"
(cd "$copy/project" && touch pnpm-lock.yaml uv.lock apps/web/package.json && cd apps/web && python -c '
from gate.authoring.init import workflows as w
here = w.Repository.around_here()
print(w.workflow(here, "KEY", w.server_steps(here, "node server.js"), has_server=True), end="")
') >"$copy/project/fullest.yml"
workflows=$(ls .github/workflows/*.yml sample-workflows/*.yml "$copy/project/fullest.yml" | grep -v gitlab)
check-jsonschema --builtin-schema vendor.github-actions action.yml host/action.yml
check-jsonschema --builtin-schema vendor.github-workflows $workflows
check-jsonschema --builtin-schema vendor.gitlab-ci sample-workflows/gitlab-ci.yml

# actionlint knows an action's inputs only if it is local, so lint copies that say `uses: ./`.
mkdir -p "$copy/.github/workflows" "$copy/published/.github/workflows"
cp -R action.yml Dockerfile host "$copy"
cp $workflows "$copy/published/.github/workflows"
for file in $workflows; do
  sed -e 's|org/toolcall-gate@v1|./|' -e 's|org/toolcall-gate/host@v1|./host|' "$file" \
    >"$copy/.github/workflows/$(basename "$file")"
done
zizmor --offline --quiet --config .github/zizmor.yml action.yml host/action.yml \
  "$copy"/published/.github/workflows/*
cd "$copy"
git init -q
actionlint
sed -i.bak 's/blame:/blaem:/' .github/workflows/pull-request.yml
actionlint .github/workflows/pull-request.yml | grep -q '"blaem" is not defined' ||
  { echo "actionlint missed a misspelt input" >&2; exit 1; }
