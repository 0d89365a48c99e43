# Needs "Allow GitHub Actions to create and approve pull requests" in the repository's settings.
# A pull request that is opened with the job's token runs its checks only once someone approves them.
name: Refresh the tool-call baseline
on: workflow_dispatch
permissions: {}
jobs:
  record:
    runs-on: ubuntu-latest
    permissions:
      contents: write # the branch
      pull-requests: write
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - uses: org/toolcall-gate@v1
        with:
          command: baseline
          api-key: ${{ secrets.LLM_API_KEY }}
      - name: Open a pull request if it changed
        env:
          GH_TOKEN: ${{ github.token }}
        run: |
          git add toolcall-baseline.json
          git diff --cached --quiet && exit 0
          git switch -c "toolcall-baseline-$GITHUB_RUN_ID"
          git -c user.name='github-actions[bot]' \
            -c user.email='41898282+github-actions[bot]@users.noreply.github.com' \
            commit -m 'Refresh the tool-call baseline'
          gh auth setup-git
          git push --set-upstream origin HEAD
          gh pr create --base "$GITHUB_REF_NAME" --fill
