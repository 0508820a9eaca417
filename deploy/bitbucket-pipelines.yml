# Plans pull requests, deploys main, and reports drift in a pipeline that you schedule.
# README.md lists the variables that it needs.
image: node:24-bookworm

# Drover knows a repository by its first commit, and an older commit by its ancestry.
clone:
  depth: full

pipelines:
  pull-requests:
    '**':
      - step:
          name: Plan
          max-time: 15
          script:
            - &install npm install --global --allow-remote=all --allow-git=all "$PACKAGE_URL"
            - NOMAD_TOKEN="$NOMAD_PLAN_TOKEN" DROVER_FORGE_TOKEN="$FORGE_PLAN_TOKEN" drover plan jobs --comment
  branches:
    main:
      - step:
          name: Sync
          # Bitbucket runs one deployment to an environment at a time.
          deployment: production
          max-time: 120
          script:
            - *install
            - NOMAD_TOKEN="$NOMAD_DEPLOY_TOKEN" DROVER_FORGE_TOKEN="$FORGE_DEPLOY_TOKEN" drover sync jobs
  custom:
    drift:
      - step:
          name: Drift
          max-time: 15
          script:
            - *install
            - mkdir -p test-results
            - NOMAD_TOKEN="$NOMAD_PLAN_TOKEN" drover drift jobs --format junit --output test-results/drift.xml
