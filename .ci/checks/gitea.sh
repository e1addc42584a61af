#!/usr/bin/env bash
# The merge button of a real host: a Gitea on the loopback interface, with main protected. The arguments, if any, are
# the ROUNDS to play. VERBOSE=1 prints what was said in those that pass too.
# shellcheck source=.ci/lib.sh
. "$(dirname "$0")/../lib.sh"
conda_env gitea=1.25
GITEA=$TOOL/bin/gitea
apt_tool curl
apt_tool jq
use_backlock
sandbox

AGENTS=(ann bob cat dan eve fay)
ROUNDS=("sync merge squash rebase" "branch merge squash" "release merge squash" "night squash")
[ $# = 0 ] || ROUNDS=("$@")

# await WHAT COMMAND...: until the command succeeds.
await() {
  local end=$((SECONDS + 90))
  until "${@:2}"; do
    ((SECONDS < end)) || fail "waited in vain for $1"
    sleep 0.2
  done
}

# Each job is a process group, so the server's own children end with it.
stop() {
  local job
  for job in $(jobs -p); do kill -KILL -- "-$job" || true; done
  wait
  rm -rf "$SANDBOX"
} 2>/dev/null

start_gitea() {
  local home=$SANDBOX/gitea user=() port
  port=$(python3 -c 'import socket; s = socket.socket(); s.bind(("127.0.0.1", 0)); print(s.getsockname()[1])')
  HOST=http://127.0.0.1:$port
  mkdir "$home"
  cp "$GITEA" "$home/"
  cat >"$home/app.ini" <<INI
[server]
HTTP_ADDR = 127.0.0.1
HTTP_PORT = $port
ROOT_URL = $HOST/
DISABLE_SSH = true
OFFLINE_MODE = true
[database]
DB_TYPE = sqlite3
SQLITE_JOURNAL_MODE = WAL
SQLITE_TIMEOUT = 30000
[security]
INSTALL_LOCK = true
[cron.update_checker]
ENABLED = false
[actions]
ENABLED = false
[log]
LEVEL = Warn
INI
  # Gitea does not run as root.
  if [ "$(id -u)" = 0 ]; then
    chmod o+x "$SANDBOX" && chown -R nobody "$home"
    user=(setpriv --reuid nobody --regid "$(id -g nobody)" --clear-groups)
  fi
  local gitea=("${user[@]}" env HOME="$home" GOGC=400 "$home/gitea" --work-path "$home" --config "$home/app.ini")
  expect 0 "" "${gitea[@]}" migrate
  expect 0 "token" "${gitea[@]}" admin user create --username team --email team@example.org --random-password \
    --must-change-password=false --access-token
  TOKEN=$(grep -oE '[0-9a-f]{40}' <<<"$SAID")
  git config --global "http.$HOST.extraHeader" "Authorization: token $TOKEN"
  "${gitea[@]}" web >gitea.log 2>&1 </dev/null &
  (await "Gitea to start" api GET version) >/dev/null 2>&1 || fail "Gitea did not start: $(cat gitea.log)"
}

# api METHOD PATH [JSON]
api() {
  curl -sS --fail-with-body --max-time 90 -X "$1" "$HOST/api/v1/$2" -H "Authorization: token $TOKEN" ${3:+--json "$3"}
}

same() { [[ $2 == "$3" ]] || fail "$1: expected '$3', got '$2'"; }
tip() { git ls-remote "$URL" "$1" | cut -f1; }
clone() { git clone -q "$URL" "$WORK/$1" && cd "$WORK/$1"; }

# publish REPOSITORY: its branches and its ledger become a new repository on the host, whose main takes no push.
publish() {
  WORK=$(mktemp -d -p "$SANDBOX" shop-XXXXXX)
  REPO=repos/team/${WORK##*/} URL=$HOST/team/${WORK##*/}.git
  api POST user/repos "{\"name\": \"${WORK##*/}\", \"default_branch\": \"main\"}" >/dev/null
  git -C "$1" push -q --no-verify "$URL" 'refs/heads/*' 'refs/locks/*'
  api POST "$REPO/branch_protections" '{"rule_name": "main", "enable_push": false}' >/dev/null
  await "Gitea to notice the first push" is_filled
}

is_filled() { api GET "$REPO" | jq -e '.empty | not' >/dev/null; }

# project branch|release|sync [FOLDER]: eight ready items, with a summary table.
project() {
  local n
  git init -q "$SANDBOX/${2:-$1}" && cd "$SANDBOX/${2:-$1}"
  {
    printf '# Shop\n\n| ID | Title | Status |\n|---|---|---|\n'
    for n in {1..8}; do echo "| BL-000$n | Task $n | ready |"; done
    for n in {1..8}; do
      printf '\n### BL-000%s — Task %s\n\n| Field | Value |\n|---|---|\n| Status | ready |\n| Lock | — |\n' "$n" "$n"
    done
  } >BACKLOG.md
  echo v1 >app.txt
  case $1 in
    branch) echo 'protocol = "branch"' ;;
    *) printf 'protocol = "shared-ref"\nwrite-back = "%s"\n' "$1" ;;
  esac >.backlock.toml
  backlock install
  git add -A && git commit -qm Start
  publish .
}

# work AGENT [FILE]: takes an item, finishes it on a branch of the agent's name, files another, and pushes.
work() {
  local item
  clone "$1"
  git switch -qc "$1"
  backlock install >/dev/null
  backlock whoami --set "$1"
  item=$(backlock next --acquire --json | jq -er '.items[0].id')
  echo "$1" | tee "${@:2}" >"$1.txt"
  git add -A
  git commit -qm "Work by $1"
  backlock new "Idea from $1" --status backlog
  backlock "done" "$item"
  git diff --quiet || git commit -qam "Update the backlog"
  git push -qu origin "$1"
}

request() {
  NUMBER[$1]=$(api POST "$REPO/pulls" "{\"base\": \"main\", \"head\": \"$1\", \"title\": \"A request\"}" | jq -e .number)
}

# Gitea looks at a request in the background, after each push to it or to main, and has no button until it has.
has_button() {
  [ "$(tip "refs/pull/${NUMBER[$1]}/head")" = "$(tip "refs/heads/$1")" ] &&
    api GET "$REPO/pulls/${NUMBER[$1]}" | jq -e .mergeable >/dev/null
}

answered() {
  ANSWER=$(api POST "$REPO/pulls/${NUMBER[$1]}/merge" "{\"Do\": \"$2\", \"delete_branch_after_merge\": true}" 2>&1) || true
  [[ $ANSWER != *"try again later"* ]]
}

# press BRANCH STYLE: leaves the refusal, if there is one, in ANSWER.
press() {
  await "a merge button for $1" has_button "$1"
  await "Gitea to check $1" answered "$@"
}

merge() {
  press "$@"
  same "the answer to a $2 of $1" "$ANSWER" ""
  same "the branch $1 after its $2" "$(tip "refs/heads/$1")" ""
}

# The items that a clone shows with a Status.
shown() { backlock status --all --json | jq -r --arg s "$1" '[.items[] | select(.status == $s).id] | join(" ")'; }

six_are_done() {
  local agent
  same "items done" "$(shown "done")" "$(echo BL-000{1..6})"
  same "new items" "$(shown backlog | wc -w)" "$1"
  for agent in "${AGENTS[@]}"; do
    same "$agent's work" "$(cat "$agent.txt")" "$agent"
  done
}

files_are_level() {
  backlock sync --check
  same "done in the file" "$(grep -c '| done |' BACKLOG.md)" 12
  for agent in "${AGENTS[@]}"; do same "$agent's item and its row" "$(grep -c "Idea from $agent" BACKLOG.md)" 2; done
  backlock check
}

close() {
  api PATCH "$REPO/pulls/${NUMBER[$1]}" '{"state": "closed"}' >/dev/null
  api DELETE "$REPO/branches/$1"
}

# What the workflow of `install --ci=gitea` runs when the trunk moves.
land_job() {
  GITHUB_API_URL=$HOST/api/v1 GITHUB_REPOSITORY=${REPO#repos/} BACKLOCK_TOKEN=$TOKEN TRUNK=main \
    bash -eo pipefail -c "$(cat "$ROOT"/src/install/recipes/{github-api,land}.sh)"
}

# synced STYLE: nothing touches a request between its push and the button.
synced() {
  local agent
  clone early
  same "under review" "$(shown under-review)" "$(echo BL-000{1..7})"
  close gus
  for agent in "${AGENTS[@]}"; do merge "$agent" "$1"; done

  clone fresh
  [ "$1" != squash ] || same "a squash's message" "$(git log -1 --format=%B)" "A request (#6)"
  six_are_done 7
  expect 0 "question: BL-0007" backlock status
  expect 1 "" backlock sync --check
  backlock sync
  files_are_level

  clone bot
  expect 0 backlock/sync land_job
  echo "$SAID"
  NUMBER[backlock/sync]=$(api GET "$REPO/pulls?state=open" | jq -e '.[] | select(.head.ref == "backlock/sync").number')
  expect 0 backlock/sync land_job
  merge backlock/sync "$1"
  clone last
  six_are_done 7
  files_are_level
  cmp BACKLOG.md ../fresh/BACKLOG.md
}

# mended STYLE
mended() {
  local agent before
  before=$(tip refs/heads/gus)
  clone bot
  for agent in "${AGENTS[@]}"; do
    [ "$agent" != bob ] || cannot_rebase bob
    merge "$agent" "$1"
    expect 0 "left gus: it conflicts with main in app.txt" land_job
    echo "$SAID"
  done
  same "the branch with a conflict in code" "$(tip refs/heads/gus)" "$before"
  close gus
  clone fresh
  six_are_done 6
  files_are_level
}

# A rebase drops the merge that mended the request.
cannot_rebase() {
  press "$1" rebase
  [[ $ANSWER == *"error: 409"* ]] || fail "Gitea has no conflict in rebasing a mended request, as docs/hosts.md says: $ANSWER"
}

# night STYLE: agents cannot land on main, so they finish the plan on a base, which one request merges.
night() {
  # shellcheck disable=SC2016 # for the agent's shell
  local agent=(-- sh -c 'echo work >"$BACKLOCK_ITEM.txt" && git add -A && git commit -qm Work')
  declare -A NUMBER
  step "night, $1"
  project sync night
  clone fleet
  backlock install >/dev/null
  expect 4 "--base" backlock run --next --land --test true --skip BL-{2..8} "${agent[@]}"
  git push -q origin origin/main:refs/heads/night
  expect 0 "Landed 8 items" backlock run --next --land --test true --base night --jobs 4 "${agent[@]}"
  clone early
  same "under review" "$(shown under-review)" "$(echo BL-000{1..8})"
  request night
  merge night "$1"
  clone fresh
  same "items done" "$(shown "done")" "$(echo BL-000{1..8})"
  same "the work" "$(echo BL-*.txt)" "$(echo BL-000{1..8}.txt)"
  backlock sync --check
}

# round sync|branch|release STYLE...: the agents work once, and each further style gets a copy of what they pushed.
# The seventh agent's request is closed unmerged. It changes the same line of code as the first.
round() {
  local agent style pushed=$SANDBOX/$1.git
  declare -A NUMBER
  project "$1"
  work ann app.txt
  for agent in "${AGENTS[@]:1}"; do work "$agent"; done
  work gus app.txt
  git clone -q --mirror "$URL" "$pushed"
  for style in "${@:2}"; do
    step "$1, $style"
    [ "$style" = "$2" ] || publish "$pushed"
    for agent in "${AGENTS[@]}" gus; do request "$agent"; done
    if [ "$1" = sync ]; then synced "$style"; else mended "$style"; fi
  done
}

play() {
  local log=$SANDBOX/$1.log status
  set +e
  (set -e; if [ "$1" = night ]; then "$@"; else round "$@"; fi) >"$log" 2>&1
  status=$?
  [[ $status == 0 && -z ${VERBOSE:-} ]] || cat "$log"
  echo "$*: status $status (at $SECONDS s)"
  return $status
}

export no_proxy=127.0.0.1 GIT_TERMINAL_PROMPT=0
set -m
trap stop EXIT
step "$("$GITEA" --version)"
start_gitea

step "the rounds, side by side"
players=()
for each in "${ROUNDS[@]}"; do
  read -ra words <<<"$each"
  play "${words[@]}" </dev/null &
  players+=($!)
done
for player in "${players[@]}"; do wait "$player" || failed=1; done
[ -z "${failed:-}" ] || fail "a round failed; Gitea said: $(grep -F '[E]' gitea.log | tail)"
