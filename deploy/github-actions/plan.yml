# Keeps the plan as a comment on each pull request. Never change the trigger to pull_request_target: see docs/security.md.
name: Plan
on:
  pull_request:

permissions:
  contents: read
  pull-requests: write
  statuses: write

concurrency:
  group: drover-plan-${{ github.event.pull_request.number }}
  cancel-in-progress: true

jobs:
  plan:
    # Runs for forks and for Dependabot get no secrets, and so could not reach Nomad.
    if: github.event.pull_request.head.repo.full_name == github.repository && github.actor != 'dependabot[bot]'
    runs-on: ubuntu-latest
    timeout-minutes: 15
    steps:
      - uses: actions/setup-node@v4
        with:
          node-version: 24
      - run: npm install --global "$PACKAGE_URL"
        env:
          PACKAGE_URL: ${{ vars.PACKAGE_URL }}
      - uses: actions/checkout@v4
        with:
          # Drover knows a repository by its first commit, and an older commit by its ancestry.
          fetch-depth: 0
          persist-credentials: false
      - run: drover plan jobs --comment
        env:
          NOMAD_ADDR: ${{ vars.NOMAD_ADDR }}
          NOMAD_TOKEN: ${{ secrets.NOMAD_PLAN_TOKEN }}
          DROVER_FORGE_TOKEN: ${{ github.token }}
