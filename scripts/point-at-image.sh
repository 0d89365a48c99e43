#!/bin/sh
# Make the action.yml of this folder pull the image that is given, instead of building one.
set -eu
echo "$1" | grep -Eqx '[a-z0-9./_-]+@sha256:[0-9a-f]{64}' ||
  { echo "give the image as NAME@sha256:DIGEST" >&2; exit 1; }
grep -q '^runs: {using: docker, image: .*}$' action.yml ||
  { echo "action.yml names no image: run \`make generated\`" >&2; exit 1; }
pointed=$(sed "s|^runs: .*|runs: {using: docker, image: \"docker://$1\"}|" action.yml)
printf '%s\n' "$pointed" >action.yml
