# Puts a build on staging, and advances it to production once it has run well there. An operator does the deploying.
# Start it by hand, or from your application's pipeline with `gh workflow run release.yml -f tag=1.3`.
name: Release
on:
  workflow_dispatch:
    inputs:
      tag:
        description: The tag of the image
        required: true

permissions:
  contents: write

# One build at a time, so that the one that is advanced is the one that was set.
concurrency:
  group: drover-release
  cancel-in-progress: false

jobs:
  release:
    runs-on: ubuntu-latest
    timeout-minutes: 180
    env:
      DROVER_CONFIG: operator.toml
      # Both are tokens of plan.policy.hcl.
      STAGING_TOKEN: ${{ secrets.STAGING_PLAN_TOKEN }}
      PROD_TOKEN: ${{ secrets.PROD_PLAN_TOKEN }}
    steps:
      - uses: actions/setup-node@v4
        with:
          node-version: 24
      - run: npm install --global --allow-remote=all --allow-git=all "$PACKAGE_URL"
        env:
          PACKAGE_URL: ${{ vars.PACKAGE_URL }}
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0
      - run: git config user.name Release && git config user.email release@example.com
      - run: drover set staging "tag=$TAG" --push --wait
        env:
          TAG: ${{ inputs.tag }}
      - run: sleep 600
      - run: drover advance staging prod tag --soaked 10m --push --wait
