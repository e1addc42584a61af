# Written by `backlock install --ci`. Edit it as you like: backlock changes only BACKLOCK_SOURCE, when you give --source.
.backlock:
  stage: "@STAGE@"
  needs: []
  inherit:
    default: [tags]
  image: rust:1
  variables:
    # A release archive as URL#sha256=SUM, or a repository as URL#COMMIT. Leave it empty if the image has backlock.
    BACKLOCK_SOURCE: ""
    GIT_DEPTH: "0"
    TRUNK: "@TRUNK@"
  cache:
    key: backlock
    paths: [.backlock-ci]
  before_script:
    - |
      root=$CI_PROJECT_DIR/.backlock-ci/${BACKLOCK_SOURCE##*#}
      @INSTALL@
      export PATH="$root/bin:$PATH"

# With no `rules`, this job joins the pipelines that the project has. Rules of its own would start a second pipeline for
# each merge request, and "Pipelines must succeed" would then overlook the tests.
backlock:
  extends: .backlock
  script:
    - |
      [ -z "${CI_COMMIT_TAG:-}" ] || exit 0
      # In a fork's pipeline, origin is the fork.
      target=origin
      if [ "${CI_MERGE_REQUEST_PROJECT_URL:-$CI_PROJECT_URL}" != "$CI_PROJECT_URL" ]; then
        target=$CI_MERGE_REQUEST_PROJECT_URL.git
      fi
      # shellcheck disable=SC2016
      git -c credential.helper='!printf "username=gitlab-ci-token\npassword=%s\n" "$CI_JOB_TOKEN"; :' \
        fetch "$target" "refs/heads/${CI_MERGE_REQUEST_TARGET_BRANCH_NAME:-$TRUNK}"
      backlock check --range "FETCH_HEAD..${CI_MERGE_REQUEST_SOURCE_BRANCH_SHA:-$CI_COMMIT_SHA}"

# BACKLOCK_TOKEN is a protected, masked CI variable: an access token with the scopes api and write_repository.
backlock-land:
  extends: .backlock
  rules:
    - if: $CI_COMMIT_BRANCH == "@TRUNK@" && $BACKLOCK_TOKEN
  resource_group: backlock-land
  script:
    - |
      command -v jq || { apt-get update -qq && apt-get install -qq --yes jq; }
      git remote set-url origin "$CI_PROJECT_URL.git"
      # The job's own token cannot push. This one is read from the environment, and never written to the disk.
      export GIT_CONFIG_COUNT=2 GIT_CONFIG_KEY_0=credential.helper GIT_CONFIG_VALUE_0='' GIT_CONFIG_KEY_1=credential.helper
      # shellcheck disable=SC2016
      export GIT_CONFIG_VALUE_1='!printf "username=backlock\npassword=%s\n" "$BACKLOCK_TOKEN"; :'
      @GITLAB-API@
      @LAND@
