#!/bin/sh
set -eu
workflows=$(ls .github/workflows/*.yml sample-workflows/*.yml gate/authoring/init/*.yml | grep -v gitlab)
check-jsonschema --builtin-schema vendor.github-actions action.yml host/action.yml
check-jsonschema --builtin-schema vendor.github-workflows $workflows
check-jsonschema --builtin-schema vendor.gitlab-ci sample-workflows/gitlab-ci.yml

# actionlint knows an action's inputs only if it is local, so lint copies that say `uses: ./`.
copy=$(mktemp -d)
trap 'rm -rf "$copy"' EXIT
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
sed -i.bak 's/api-key:/api-kye:/' .github/workflows/pull-request.yml
actionlint .github/workflows/pull-request.yml | grep -q '"api-kye" is not defined' ||
  { echo "actionlint missed a misspelt input" >&2; exit 1; }
