# A review app for each pull request, destroyed when that is closed. NOMAD_PREVIEW_TOKEN runs whatever a branch asks for,
# so let it submit jobs only to a namespace of its own.
name: Preview
on:
  pull_request:
    types: [opened, synchronize, reopened, closed]

permissions:
  contents: read
  statuses: write

concurrency:
  group: drover-preview-${{ github.event.pull_request.number }}
  cancel-in-progress: false

jobs:
  preview:
    if: github.event.pull_request.head.repo.full_name == github.repository
    runs-on: ubuntu-latest
    timeout-minutes: 60
    env:
      DROVER_PREVIEW: pr-${{ github.event.pull_request.number }}
      NOMAD_ADDR: ${{ vars.NOMAD_ADDR }}
      NOMAD_TOKEN: ${{ secrets.NOMAD_PREVIEW_TOKEN }}
      # With a ledger of their own, previews cannot touch the records of the main environment.
      DROVER_LEDGER_NAMESPACE: previews
    steps:
      - uses: actions/setup-node@v4
        with:
          node-version: 24
      - run: npm install --global --allow-remote=all --allow-git=all "$PACKAGE_URL"
        env:
          PACKAGE_URL: ${{ vars.PACKAGE_URL }}
      - uses: actions/checkout@v4
        with:
          ref: ${{ github.event.pull_request.head.sha }}
          fetch-depth: 0
      - if: github.event.action != 'closed'
        # A branch may be pushed back to an earlier commit.
        run: drover sync staging --namespace previews --force
        env:
          DROVER_FORGE_TOKEN: ${{ github.token }}
      - if: github.event.action == 'closed'
        run: drover destroy staging
