#!/usr/bin/env bash
# Backlog.md and OpenSpec, the real programs, agree with backlock about their own files.
# shellcheck source=.ci/lib.sh
. "$(dirname "$0")/../lib.sh"
npm_tool backlog.md@1.52.0
npm_tool @fission-ai/openspec@1.13.0
apt_tool jq
use_backlock
export OPENSPEC_TELEMETRY=0 DO_NOT_TRACK=1
sandbox
git config --global pull.rebase false

same() { [ "$1" = "$2" ] || fail "expected '$2', got '$1'"; }
save() { git add -A && git commit -qm "$1"; }
# Each item's ID, Status and holder.
items() { backlock status --all --json | jq -r '[.items[] | "\(.id) \(.status) \(.lock.holder // "-")"] | join(", ")'; }

# team OPTION...: sets up the repository here with `init`, and makes the clones ann and bob of it.
team() {
  backlock init "$@" >/dev/null
  save "Set up backlock"
  git clone -q --bare . ../remote.git
  for name in ann bob; do
    git clone -q ../remote.git ../$name
    (cd ../$name && backlock install >/dev/null && backlock whoami --set $name-1 >/dev/null)
  done
  cd ../ann
}

step "Backlog.md"
git init -q backlog-md/start && cd backlog-md/start
backlog init Shop --defaults --integration-mode none >/dev/null
backlog task create "Export: orders" --ac "It downloads" --priority high --labels csv >/dev/null
backlog task create "Import orders" --dep task-1 >/dev/null
backlog task create "Print labels" >/dev/null
save Start
team
in_state() { backlog task list --status "$1" --plain | grep -oiE 'task-[0-9]+' | sort | xargs; }

expect 0 "acquired TASK-1" backlock next --acquire
same "$(in_state "To Do")" "TASK-1 TASK-2 TASK-3"
cd ../bob
backlog task edit 1 --title "Export all orders" --add-label urgent >/dev/null
save "Edit with the tool" && git push -q
expect 3 "held by ann-1" backlock acquire task-1
cd ../ann
backlog task edit 1 --add-label reports --check-ac 1 >/dev/null
expect 0 "released TASK-1 as done" backlock release 1 --status "done" --note "Uses semicolons"
backlock sync
save Finish && git pull -q --no-edit && git push -q
same "$(in_state Done), $(in_state "To Do")" "TASK-1, TASK-2 TASK-3"
expect 0 "Export all orders" backlog task 1 --plain
for kept in csv reports urgent "[x] #1"; do [[ $SAID == *"$kept"* ]] || fail "the merge lost $kept: $SAID"; done
backlog task edit 1 --append-notes "Shipped" >/dev/null
grep -q "Uses semicolons" backlog/tasks/task-1* || fail "the tool dropped the note"

expect 0 "acquired TASK-2" backlock next --acquire
expect 0 "released TASK-2 as blocked" backlock release 2 --status blocked
expect 0 "filed TASK-4" backlock new "Wish lists: a start" --priority P1 --deps TASK-3
backlock sync
same "$(in_state "To Do")" "TASK-2 TASK-3 TASK-4"
backlog task edit 4 --status "In Progress" >/dev/null
save "Start on the wish lists" && git push -q
same "$(items)" "TASK-1 done -, TASK-2 blocked -, TASK-3 ready -, TASK-4 in-progress -"

# counts: how many tasks OpenSpec finds in the change, and how many of them are done.
counts() { openspec list --json | jq -r '.changes[] | "\(.completedTasks) of \(.totalTasks)"'; }

for option in "" --branch; do
  step "OpenSpec, after backlock init $option"
  git init -q "$SANDBOX/openspec$option/start" && cd "$SANDBOX/openspec$option/start"
  openspec init --tools none >/dev/null 2>&1
  openspec new change add-export >/dev/null 2>&1
  printf '%s\n' "## 1. Export" "" "- [ ] 1.1 Write the CSV" "- [ ] 1.2 Add the button" "- [ ] 1.3 Describe it" \
    >openspec/changes/add-export/tasks.md
  save Start
  team $option
  git switch -qc ann
  expect 0 "acquired add-export/1.1" backlock next --acquire
  same "$(counts)" "0 of 3"
  cd ../bob
  expect 3 "held by ann-1" backlock acquire 1.1
  expect 3 "waiting for earlier tasks" backlock next
  expect 0 "acquired add-export/1.2" backlock acquire 1.2
  cd ../ann
  backlock release 1.1 --status "done" --note "Uses semicolons" >/dev/null 2>&1
  backlock sync
  git commit -qam Finish --allow-empty
  git pull -q --no-edit origin main && git push -q origin HEAD HEAD:main
  same "$(counts)" "1 of 3"
  same "$(openspec instructions apply --change add-export --json 2>/dev/null | jq -r '[.tasks[] | "\(.description) \(.done)"] | join(", ")')" \
    "1.1 Write the CSV true, 1.2 Add the button false, 1.3 Describe it false"
  same "$(items)" "add-export/1.1 done -, add-export/1.2 in-progress bob-1, add-export/1.3 ready -"
  cd ../bob
  git pull -q --no-edit
  openspec archive add-export --yes --skip-specs --no-validate >/dev/null 2>&1
  expect 0 bob-1 backlock status
done
