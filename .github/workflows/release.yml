name: Release
on:
  release:
    types: [released]
permissions: {}
concurrency: release
jobs:
  publish:
    if: startsWith(github.ref_name, 'v1.')
    runs-on: ubuntu-24.04 # later images have no qemu-user-static
    permissions:
      contents: read
      packages: write # the image
    env:
      GH_TOKEN: ${{ github.token }}
      REGISTRY: ${{ vars.IMAGE_REGISTRY }} # the host of GitHub's container registry
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - name: Check that the release can be finished
        run: |
          grep -qxF "__version__ = \"${GITHUB_REF_NAME#v}\"" gate/__init__.py ||
            { echo "::error::The tag is not the version in gate/__init__.py."; exit 1; }
          test "$(gh release view --json tagName --jq .tagName)" = "$GITHUB_REF_NAME" ||
            { echo "::error::Only the latest release moves v1."; exit 1; }
          test "$HAS_TOKEN" = true ||
            { echo "::error::Set the secret RELEASE_TOKEN: see CONTRIBUTING.md."; exit 1; }
        env:
          HAS_TOKEN: ${{ secrets.RELEASE_TOKEN != '' }}
      - name: Prepare to build for Arm
        run: |
          sudo apt-get update -qq
          sudo apt-get install -qq -y qemu-user-static
          docker buildx create --use
      - name: Publish the image, and point action.yml at it
        run: |
          registry="${REGISTRY:?set the IMAGE_REGISTRY variable of this repository}"
          image="$registry/${GITHUB_REPOSITORY,,}"
          docker login "$registry" --username "$GITHUB_ACTOR" --password-stdin <<<"$GH_TOKEN"
          docker buildx build --push --platform linux/amd64,linux/arm64 \
            --label "org.opencontainers.image.source=$GITHUB_SERVER_URL/$GITHUB_REPOSITORY" \
            --tag "$image:$GITHUB_REF_NAME" \
            --metadata-file "$RUNNER_TEMP/image.json" .
          pinned="$image@$(jq -r '."containerimage.digest"' "$RUNNER_TEMP/image.json")"
          # Users pull with no login, and a new package is private.
          docker logout "$registry"
          if ! docker run --rm "$pinned" --version; then
            echo "::error::The image did not run. If its package is private, make it public and run this job again."
            exit 1
          fi
          docker login "$registry" --username "$GITHUB_ACTOR" --password-stdin <<<"$GH_TOKEN"
          docker buildx imagetools create --tag "$image:v1" "$pinned"
          sh scripts/point-at-image.sh "$pinned"
      # The commit is on no branch, so main goes on building its own Dockerfile.
      - name: Move the tags
        env:
          # The job's own token may not move a tag across a change to a workflow.
          GH_TOKEN: ${{ secrets.RELEASE_TOKEN }}
        run: |
          gh auth setup-git
          git config user.name "github-actions[bot]"
          git config user.email "41898282+github-actions[bot]@users.noreply.github.com"
          git commit --allow-empty --message "Use the image of $GITHUB_REF_NAME" action.yml
          git push --force origin HEAD:refs/tags/v1
          git push --force origin "HEAD:refs/tags/$GITHUB_REF_NAME" ||
            echo "::warning::This release's tag cannot move, so it builds the image. v1 pulls it."
