#!/usr/bin/env bash
# The workflows that `install --ci` writes: the linters accept them, and their steps do their work as each host runs them.
# Inputs: .ci/checks/scripted_host.py
# shellcheck source=.ci/lib.sh
. "$(dirname "$0")/../lib.sh"
conda_tool actionlint
conda_tool shellcheck
pip_tool pyyaml
apt_tool curl
apt_tool jq
use_backlock
sandbox

mkdir web
python "$ROOT/.ci/checks/scripted_host.py" web 2>web.log &
server=$!
trap 'kill $server; rm -rf "$SANDBOX"' EXIT
until [ -s web/port ]; do kill -0 $server && sleep 0.1 || exit; done
WEB=$SANDBOX/web URL=http://127.0.0.1:$(<web/port)
export no_proxy=127.0.0.1 GIT_TERMINAL_PROMPT=0

# A private source of each kind. The repository has moved on from the commit that is pinned.
git init -q source
for version in pinned later; do
  echo $version >source/version && git -C source add -A && git -C source commit -qm $version
done
git clone -q --bare source web/backlock.git && git -C web/backlock.git update-server-info
SOURCE=$URL/backlock.git#$(git -C source rev-parse --short HEAD~)
mkdir release && printf '#!/bin/sh\necho ran >>"%s"\nexec "%s" "$@"\n' "$HOME/from-archive" "$BACKLOCK" >release/backlock
chmod +x release/backlock && tar -czf web/backlock.tar.gz release
ARCHIVE=$URL/backlock.tar.gz#sha256=$(sha256sum <web/backlock.tar.gz | cut -c -64)
declare -A FILES=([github]=.github/workflows/backlock.yml [gitea]=.gitea/workflows/backlock.yml [gitlab]=.gitlab-ci.yml)

# steps HOST JOB: the job's scripts, as one.
steps() {
  python - "$SANDBOX/$1/project/${FILES[$1]}" "$2" <<'PYTHON'
import sys, yaml
recipe, job = yaml.safe_load(open(sys.argv[1])), sys.argv[2]
if "jobs" in recipe:
    steps = recipe["jobs"][job]["steps"]
    names = [step.get("uses", step.get("name")).split("@")[0] for step in steps]
    assert names.index("Install backlock") < names.index("actions/checkout"), "a token is on the disk during the build"
    print('\nPATH=$(cat "$GITHUB_PATH"):$PATH\n'.join(step["run"] for step in steps if "run" in step))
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
  export GITHUB_API_URL=$URL/api GITHUB_REPOSITORY=team/shop CI_API_V4_URL=$URL/api CI_PROJECT_ID=1
  export BACKLOCK_TOKEN=${BACKLOCK_TOKEN-write} BACKLOCK_SOURCE_TOKEN=${BACKLOCK_SOURCE_TOKEN-read}
  bash -eo pipefail -c "$(steps "$1" "$2")"
)

# It stands in for the build, and notes what it was given.
mkdir bin
cat >bin/cargo <<'SCRIPT'
#!/bin/sh
echo "$(cat "$6/version")$(env | grep '^BACKLOCK.*TOKEN')" >>"$HOME/builds"
mkdir -p "$4/bin" && ln -s "$BACKLOCK" "$4/bin/backlock"
SCRIPT
chmod +x bin/cargo
PATH=$SANDBOX/bin:$PATH

forget_installs() { rm -rf "$HOME"/{.backlock,builds,from-archive} "$SANDBOX/.backlock-ci"; }

# protect BRANCH
protect() {
  # shellcheck disable=SC2016
  printf '#!/bin/sh\n[ "$1" != refs/heads/%s ]\n' "$1" >"$TEAM.git/hooks/update" && chmod +x "$TEAM.git/hooks/update"
}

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
  for branch in hotfix same-name-as-a-forks denied; do git branch -q $branch honest; done
  git switch -qc bundle main && bundle
  printf '[rules]\nbundled-lock = "off"\n' >>.backlock.toml && commit "Lock, and turn the rule off"
  git switch -q main && finish BL-0001 && echo ours >src/app.txt && commit "Other work"
  git clone -q --bare . "$TEAM.git"
  printf '%s\n' 'hotfix release' 'same-name-as-a-forks main fork' 'deleted main' 'clash main' 'honest main' >"$WEB/requests"
  git -C "$TEAM.git" branch -qD bundle
  # GitLab runs a fork's pipeline in the fork, which need not have the trunk.
  git clone -q --bare . "$TEAM-fork.git"
  [ "$host" != gitlab ] || git -C "$TEAM-fork.git" update-ref -d refs/heads/main

  expect 0 "" run "$host" rules "$TEAM-fork" honest
  expect 1 bundled-lock run "$host" rules "$TEAM-fork" bundle
  [[ $host == gitlab || $SAID == *"::error file=BACKLOG.md,line="* ]] || fail "no annotation names the bundle"

  forget_installs
  git remote add origin "$TEAM.git"
  expect 0 acquired backlock acquire BL-0003
  expect 0 released backlock release BL-0003 --status blocked
  BUILD_FROM=$SOURCE expect 0 "left clash" run "$host" land "$TEAM" main
  [[ $(git -C "$TEAM.git" show main:BACKLOG.md) =~ \|\ BL-0003[^$'\n']*blocked ]] || fail "sync left the trunk behind"
  git -C "$TEAM.git" merge-tree --write-tree main honest >/dev/null || fail "the request still conflicts"
  BUILD_FROM=$SOURCE expect 0 "" run "$host" rules "$TEAM" honest
  [ "$(<"$HOME/builds")" = pinned ] || fail "not one build of the pinned commit, with no token: $(<"$HOME/builds")"
  [ "$(git -C "$TEAM.git" rev-parse hotfix same-name-as-a-forks | uniq)" = "$(git rev-parse honest)" ] ||
    fail "a branch with no request for the trunk was mended"

  step "$host, from an archive"
  forget_installs
  BUILD_FROM=$ARCHIVE BACKLOCK_SOURCE_TOKEN='' expect 22 401 run "$host" rules "$TEAM" honest
  BUILD_FROM=${ARCHIVE%=*}=$(printf '%064d' 0) expect 1 "did NOT match" run "$host" rules "$TEAM" honest
  BUILD_FROM=$ARCHIVE expect 0 "" run "$host" rules "$TEAM" honest
  [[ -e $HOME/from-archive && ! -e $HOME/builds ]] || fail "the archive's program was not the one that ran"

  step "$host, when it may not push"
  BACKLOCK_TOKEN=expired expect 1 "Bad credentials" run "$host" land "$TEAM" main
  protect denied
  echo 'denied main' >"$WEB/requests"
  expect 1 "denied the push" run "$host" land "$TEAM" main
  protect main
  expect 0 acquired backlock acquire BL-0004
  expect 0 released backlock release BL-0004 --status blocked
  touch "$WEB/no-requests"
  expect 22 "may not open requests" run "$host" land "$TEAM" main
  rm "$WEB/no-requests"
  for _ in once again; do expect 0 "" run "$host" land "$TEAM" main; done
  [ "$(grep -c '^backlock/sync main$' "$WEB/requests")" = 1 ] || fail "the sync has no request"
done
