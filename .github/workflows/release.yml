name: Release
on:
  release:
    types: [released]
permissions: {}
jobs:
  publish:
    if: startsWith(github.ref_name, 'v1.')
    runs-on: ubuntu-latest
    permissions:
      contents: write # the v1 tag
      packages: write # the image
    env:
      GH_TOKEN: ${{ github.token }}
      REGISTRY: ${{ vars.IMAGE_REGISTRY }} # the host of GitHub's container registry
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - name: Publish the image
        run: |
          registry="${REGISTRY:?set the IMAGE_REGISTRY variable of this repository}"
          image="$registry/${GITHUB_REPOSITORY,,}"
          docker login "$registry" --username "$GITHUB_ACTOR" --password-stdin <<<"$GH_TOKEN"
          docker build --tag "$image:$GITHUB_REF_NAME" --tag "$image:v1" .
          docker push --all-tags "$image"
      - name: Move the v1 tag
        run: |
          gh auth setup-git
          git tag --force v1
          git push --force origin refs/tags/v1
