# Spreads one batch over four machines, and keeps each shard's runs and proposed patches.
name: brass-agent
on: workflow_dispatch

permissions:
  contents: read

jobs:
  propose:
    runs-on: ubuntu-latest
    strategy:
      fail-fast: false
      matrix:
        shard: [1, 2, 3, 4]
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - name: Install brass-agent
        env:
          SOURCE: ${{ vars.BRASS_AGENT_GIT_URL }}
        run: cargo install --locked --git "$SOURCE"
      - name: Run this shard
        env:
          ANTHROPIC_API_KEY: ${{ secrets.ANTHROPIC_API_KEY }}
          SHARD: ${{ matrix.shard }}/${{ strategy.job-total }}
        run: >
          brass-agent --batch-file brass-agent.batch.json --shard "$SHARD"
          --save-run "$RUNNER_TEMP/runs" --protocol-full-patches
      - uses: actions/upload-artifact@v4
        if: always()
        with:
          name: runs-${{ matrix.shard }}
          path: ${{ runner.temp }}/runs
