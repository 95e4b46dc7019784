# When CI fails on the default branch, opens a pull request, but only with a fix that is proven.
# The repository variable BRASS_AGENT_WHEEL holds the address or path of the wheel for Linux on x86-64.
# The repository's settings must allow GitHub Actions to create pull requests.
name: brass-agent fix
on:
  workflow_run:
    workflows: [CI]
    types: [completed]
    branches: [main]

permissions:
  contents: write
  pull-requests: write

jobs:
  fix:
    # A fork's branch can be called main too, and its code must not get these secrets.
    if: github.event.workflow_run.conclusion == 'failure' && github.event.workflow_run.event == 'push'
    runs-on: ubuntu-24.04
    env:
      BRANCH: fix/build-${{ github.event.workflow_run.id }}
    steps:
      - uses: actions/checkout@v5
        with:
          ref: ${{ github.event.workflow_run.head_sha }}
          persist-credentials: false
      - name: Allow the sandbox its user namespaces
        run: sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0
      - name: Install brass-agent
        env:
          WHEEL: ${{ vars.BRASS_AGENT_WHEEL }}
        run: pipx install "${WHEEL:?set the variable BRASS_AGENT_WHEEL to the address of the wheel}"
      - name: Install the project's dependencies
        run: npm ci
      - name: Fix and commit
        env:
          ANTHROPIC_API_KEY: ${{ secrets.ANTHROPIC_API_KEY }}
        run: |
          git config --global user.name "github-actions[bot]"
          git config --global user.email "41898282+github-actions[bot]@users.noreply.github.com"
          brass-agent --preset fix-tests --if-failing --apply --yes --require proven --branch "$BRANCH"
      - name: Open the pull request
        env:
          GH_TOKEN: ${{ github.token }}
        run: |
          # A build that passes this time leaves no branch.
          [ "$(git branch --show-current)" = "$BRANCH" ] || exit 0
          gh auth setup-git
          git push origin "$BRANCH"
          gh pr create --base main --head "$BRANCH" \
            --title "$(git log -1 --format=%s)" --body "$(git log -1 --format=%b)"
