# Fails when Nomad differs from Git, or when that cannot be told, and keeps the report.
name: Drift
on:
  schedule:
    - cron: '17 6 * * *'
  workflow_dispatch:

permissions:
  contents: read

concurrency:
  group: drover-drift

jobs:
  drift:
    runs-on: ubuntu-latest
    timeout-minutes: 15
    steps:
      - uses: actions/setup-node@v4
        with:
          node-version: 24
      - run: npm install --global --allow-remote=all --allow-git=all "$PACKAGE_URL"
        env:
          PACKAGE_URL: ${{ vars.PACKAGE_URL }}
      - uses: actions/checkout@v4
        with:
          # Drover knows a repository by its first commit, and an older commit by its ancestry.
          fetch-depth: 0
          persist-credentials: false
      - run: drover drift jobs --format html --output "$RUNNER_TEMP/drift.html"
        env:
          NOMAD_ADDR: ${{ vars.NOMAD_ADDR }}
          NOMAD_TOKEN: ${{ secrets.NOMAD_PLAN_TOKEN }}
      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with:
          name: drift
          path: ${{ runner.temp }}/drift.html
          retention-days: 14
