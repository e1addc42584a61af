#!/usr/bin/env bash
# The workflows that `install --ci` writes: the linters accept them, and their steps do their work as each host runs them.
# shellcheck source=.ci/lib.sh
. "$(dirname "$0")/../lib.sh"
conda_tool actionlint
conda_tool shellcheck
pip_tool pyyaml
use_backlock
sandbox

SOURCE=https://example.org/backlock.git#0123abcd
declare -A FILES=([github]=.github/workflows/backlock.yml [gitea]=.gitea/workflows/backlock.yml [gitlab]=.gitlab-ci.yml)

# steps HOST JOB: the job's scripts, as one.
steps() {
  python - "$SANDBOX/$1/project/${FILES[$1]}" "$2" <<'PYTHON'
import sys, yaml
recipe, job = yaml.safe_load(open(sys.argv[1])), sys.argv[2]
if "jobs" in recipe:
    print('\nPATH=$(cat "$GITHUB_PATH"):$PATH\n'.join(step["run"] for step in recipe["jobs"][job]["steps"] if "run" in step))
else:
    name = {"rules": "backlock", "land": "backlock-land"}[job]
    print("\n".join(recipe[".backlock"]["before_script"] + recipe[name]["script"]))
PYTHON
}

# run HOST JOB REPOSITORY BRANCH: in a new clone at a detached commit. GitLab fetches no other branch.
run() (
  local clone only=--no-single-branch
  clone=$(mktemp -d -p "$SANDBOX")
  [ "$1" != gitlab ] || only=--single-branch
  git clone -q "$only" --branch "$4" "$3.git" "$clone" && cd "$clone" && git switch -q --detach
  TIP=$(git rev-parse HEAD)
  export TIP BASE=origin/main TRUNK=main GITHUB_PATH=$clone.path BACKLOCK_SOURCE=${BUILD_FROM-}
  export CI_PROJECT_DIR=$SANDBOX CI_PROJECT_URL=$3 CI_COMMIT_SHA=$TIP CI_MERGE_REQUEST_PROJECT_URL=$SANDBOX/$1/team
  bash -eo pipefail -c "$(steps "$1" "$2")"
)

# It stands in for the build, and notes how it was asked.
mkdir bin
cat >bin/cargo <<'SCRIPT'
#!/bin/sh
echo "$*" >>"$HOME/builds"
mkdir -p "$4/bin" && ln -s "$BACKLOCK" "$4/bin/backlock"
SCRIPT
chmod +x bin/cargo
PATH=$SANDBOX/bin:$PATH

finish() { sed -i "/^| $1 /s/ready/done/; /^### $1/,/^| Lock/s/| ready/| done/" BACKLOG.md; }
commit() { git add -A && git commit -q --no-verify -m "$1"; }

for host in "${!FILES[@]}"; do
  step "$host"
  TEAM=$SANDBOX/$host/team
  shop "$SANDBOX/$host/project"
  cd "$SANDBOX/$host/project"
  backlock install --shared-ref --ci="$host" --source "$SOURCE" >/dev/null
  commit "Set up"
  [ "$host" = gitlab ] || actionlint "${FILES[$host]}"
  for job in rules land; do steps "$host" "$job" | shellcheck --shell=bash -; done

  git switch -qc honest main && finish BL-0002 && echo v2 >src/new.txt && commit Work
  git switch -qc clash main && echo theirs >src/app.txt && commit Clash
  git switch -qc bundle main && bundle
  printf '[rules]\nbundled-lock = "off"\n' >>.backlock.toml && commit "Lock, and turn the rule off"
  git switch -q main && finish BL-0001 && echo ours >src/app.txt && commit "Other work"
  git clone -q --bare . "$TEAM.git"
  git -C "$TEAM.git" update-ref refs/pull/1/head honest
  git -C "$TEAM.git" update-ref refs/pull/2/head clash
  git -C "$TEAM.git" branch -qD bundle
  # GitLab runs a fork's pipeline in the fork, which need not have the trunk.
  git clone -q --bare . "$TEAM-fork.git"
  [ "$host" != gitlab ] || git -C "$TEAM-fork.git" update-ref -d refs/heads/main

  expect 0 "" run "$host" rules "$TEAM-fork" honest
  expect 1 bundled-lock run "$host" rules "$TEAM-fork" bundle
  [[ $host == gitlab || $SAID == *"::error file=BACKLOG.md,line="* ]] || fail "no annotation names the bundle"

  rm -rf "$HOME/.backlock" "$HOME/builds"
  git remote add origin "$TEAM.git"
  backlock acquire BL-0003 && backlock release BL-0003 --status blocked
  BUILD_FROM=$SOURCE expect 0 "left clash" run "$host" land "$TEAM" main
  [[ $(git -C "$TEAM.git" show main:BACKLOG.md) =~ \|\ BL-0003[^$'\n']*blocked ]] || fail "sync left the trunk behind"
  git -C "$TEAM.git" merge-tree --write-tree main honest >/dev/null || fail "the request still conflicts"
  BUILD_FROM=$SOURCE expect 0 "" run "$host" rules "$TEAM" honest
  [[ $(wc -l <"$HOME/builds") == 1 ]] || fail "backlock was built twice"
  grep -q -- "--git ${SOURCE%#*} --rev ${SOURCE#*#}" "$HOME/builds" || fail "the build is not pinned"
done
