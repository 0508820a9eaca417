# Plans merge requests, deploys the default branch, and reports drift in scheduled pipelines.
# README.md lists the CI/CD variables that it needs.

.drover:
  image: node:24-bookworm
  variables:
    # Drover knows a repository by its first commit, and an older commit by its ancestry.
    GIT_DEPTH: '0'
  before_script:
    - npm install --global --allow-remote=all --allow-git=all "$PACKAGE_URL"

plan:
  extends: .drover
  stage: test
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event" && $CI_MERGE_REQUEST_SOURCE_PROJECT_ID == $CI_MERGE_REQUEST_PROJECT_ID
  interruptible: true
  resource_group: drover-plan-$CI_MERGE_REQUEST_IID
  timeout: 15m
  script:
    - NOMAD_TOKEN="$NOMAD_PLAN_TOKEN" DROVER_FORGE_TOKEN="$FORGE_PLAN_TOKEN" drover plan jobs --comment

sync:
  extends: .drover
  stage: deploy
  rules:
    - if: $CI_COMMIT_BRANCH == $CI_DEFAULT_BRANCH && $CI_PIPELINE_SOURCE != "schedule"
  environment: production
  interruptible: false
  resource_group: drover-sync
  timeout: 2h
  script:
    - NOMAD_TOKEN="$NOMAD_DEPLOY_TOKEN" DROVER_FORGE_TOKEN="$FORGE_DEPLOY_TOKEN" drover sync jobs

drift:
  extends: .drover
  stage: test
  rules:
    - if: $CI_PIPELINE_SOURCE == "schedule"
  timeout: 15m
  script:
    - NOMAD_TOKEN="$NOMAD_PLAN_TOKEN" drover drift jobs --format junit --output drift.xml
  artifacts:
    when: always
    expire_in: 14 days
    reports:
      junit: drift.xml
