# Deploys each push to main. Limit the environment "production" to that branch, and keep NOMAD_DEPLOY_TOKEN in it.
name: Sync
on:
  push:
    branches: [main]
  workflow_dispatch:

permissions:
  contents: read
  statuses: write

# A run is left to reach its verdict. Of those that wait behind it, GitHub keeps the newest.
concurrency:
  group: drover-sync
  cancel-in-progress: false

jobs:
  sync:
    if: github.ref == 'refs/heads/main'
    runs-on: ubuntu-latest
    environment: production
    timeout-minutes: 120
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
      - run: drover sync jobs
        env:
          NOMAD_ADDR: ${{ vars.NOMAD_ADDR }}
          NOMAD_TOKEN: ${{ secrets.NOMAD_DEPLOY_TOKEN }}
          # Only for jobs that have Consul checks.
          CONSUL_HTTP_ADDR: ${{ vars.CONSUL_HTTP_ADDR }}
          CONSUL_HTTP_TOKEN: ${{ secrets.CONSUL_HTTP_TOKEN }}
          DROVER_FORGE_TOKEN: ${{ github.token }}
