# Keeps the plan as a comment on each pull request, and posts the status drover/NAME/plan, which you can require.
# Add no `paths` filter, or some pull requests never get it. Never use pull_request_target: see docs/security.md.
name: Plan
on:
  pull_request:
  merge_group:
  # For a pull request from a fork: read its changes, and then start this workflow by hand.
  workflow_dispatch:
    inputs:
      pull_request:
        description: The number of the pull request
        required: true
      commit:
        description: The full hash of its head commit, as you have read it
        required: true

permissions:
  contents: read
  pull-requests: write
  statuses: write

concurrency:
  group: drover-plan-${{ github.event.pull_request.number || inputs.pull_request || github.ref }}
  cancel-in-progress: true

jobs:
  plan:
    # A fork's own run gets no secrets. Dependabot's runs get those that are stored as Dependabot secrets.
    if: github.event_name != 'pull_request' || github.event.pull_request.head.repo.full_name == github.repository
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
          ref: ${{ inputs.commit }}
          # Drover knows a repository by its first commit, and an older commit by its ancestry.
          fetch-depth: 0
          persist-credentials: false
      - run: drover plan jobs --comment ${PULL_REQUEST:+"$PULL_REQUEST"}
        env:
          PULL_REQUEST: ${{ inputs.pull_request }}
          NOMAD_ADDR: ${{ vars.NOMAD_ADDR }}
          NOMAD_TOKEN: ${{ secrets.NOMAD_PLAN_TOKEN }}
          DROVER_FORGE_TOKEN: ${{ github.token }}
