# Spreads one batch over four machines, then gathers their logs into one, with a table of results.
# The repository variable BRASS_AGENT_WHEEL holds the address or path of the wheel for Linux on x86-64.
name: brass-agent batch
on: workflow_dispatch

permissions:
  contents: read

jobs:
  propose:
    runs-on: ubuntu-24.04
    strategy:
      fail-fast: false
      matrix:
        shard: [1, 2, 3, 4]
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - name: Allow the sandbox its user namespaces
        run: sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0
      - name: Install brass-agent
        env:
          WHEEL: ${{ vars.BRASS_AGENT_WHEEL }}
        run: pipx install "${WHEEL:?set the variable BRASS_AGENT_WHEEL to the address of the wheel}"
      - name: Run this shard
        env:
          ANTHROPIC_API_KEY: ${{ secrets.ANTHROPIC_API_KEY }}
          SHARD: ${{ matrix.shard }}
          SHARDS: ${{ strategy.job-total }}
        run: >
          brass-agent --batch-file brass-agent.batch.json --shard "$SHARD/$SHARDS"
          --batch-max-tokens 2000000 --batch-log "$RUNNER_TEMP/runs/shard-$SHARD.jsonl"
          --save-run "$RUNNER_TEMP/runs" --protocol-full-patches
      - uses: actions/upload-artifact@v4
        if: always()
        with:
          name: shard-${{ matrix.shard }}
          path: ${{ runner.temp }}/runs

  gather:
    needs: propose
    if: always()
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/download-artifact@v5
        with:
          pattern: shard-*
          merge-multiple: true
      - name: Join the logs
        run: |
          cat shard-*.jsonl >batch.jsonl
          {
            echo "| Folder | Outcome | Proof |"
            echo "| --- | --- | --- |"
            jq -r '"| \(.cwd) | \(.outcome) | \(.proof // "") |"' batch.jsonl
          } >>"$GITHUB_STEP_SUMMARY"
      - uses: actions/upload-artifact@v4
        with:
          name: batch-log
          path: batch.jsonl
