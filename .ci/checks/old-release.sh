#!/usr/bin/env bash
# Today's program opens all that the earlier releases stored, and works with the hooks that they installed.
# shellcheck source=.ci/lib.sh
. "$(dirname "$0")/../lib.sh"

old_release "$FIRST_RELEASE" debug
declare -A PROGRAM=([first]=$TOOL/backlock)
old_release "$SECOND_RELEASE" debug
PROGRAM[second]=$TOOL/backlock
apt_tool jq
use_backlock
PROGRAM[new]=$BACKLOCK
sandbox

# at MINUTE: sets every clock, in minutes from 09:00.
at() {
  MINUTE=$1
  BACKLOCK_NOW=$(date -u -d "2026-05-04 09:00 UTC + $MINUTE minutes" +%FT%TZ)
  export BACKLOCK_NOW GIT_AUTHOR_DATE=$BACKLOCK_NOW GIT_COMMITTER_DATE=$BACKLOCK_NOW
}

# runs NAME VERSION: puts that version on NAME's machine, in the place of the one that was there.
runs() {
  mkdir -p "bin/$1"
  ln -f "${PROGRAM[$2]}" "bin/$1/backlock" 2>/dev/null || cp --remove-destination "${PROGRAM[$2]}" "bin/$1/backlock"
}

# as NAME COMMAND...: in that clone, with its version, also for the hooks and the driver.
as() { (PATH=$PWD/bin/$1:$PATH && export BACKLOCK_HOLDER=$1-1 && cd "$1" && "${@:2}"); }

# does NAME COMMAND...: a minute later, and it must succeed.
does() {
  at $((MINUTE + 1))
  expect 0 '' as "$@"
}

# project TITLE: moves into a new folder that has the shop as `host`.
project() {
  step "$1"
  cd "$(mktemp -d -p "$SANDBOX")"
  at 0
  shop host
}

# team VERSION COMMAND...: sets up the project in `host` with that command, and makes a remote and clones on branches of
# their own. ann, ben and cat work with that release. `old` looks on with it, and `new` with today's program.
team() {
  runs host "$1"
  does host backlock "${@:2}"
  git -C host add -A
  does host git commit -qm 'Use backlock'
  git clone -q --bare host remote.git
  git -C host remote add origin ../remote.git
  local member name
  for member in {ann,ben,cat,old}="$1" new=new; do
    name=${member%=*}
    git clone -q remote.git "$name"
    git -C "$name" switch -qc "$name"
    runs "$name" "${member#*=}"
    does "$name" backlock install
  done
}

# lands BRANCH [--squash]: as a host does it, with no hook.
lands() {
  does host git fetch -q origin
  does host git merge -q --no-commit "${2:---no-ff}" "origin/$1"
  does host git commit -q --no-verify --allow-empty --no-edit
  does host git push -q --no-verify origin main
}

catches_up() {
  does "$1" git pull -q --no-rebase --no-edit origin main
  does "$1" git push -q -u origin HEAD
}

# races NAME RIVAL ITEM: the rival, whose clock is behind, is granted the item just before NAME's push.
races() {
  at $((MINUTE + 1))
  cat >"bin/$1/git" <<SHIM
#!/bin/sh
case " \$* " in *" push "*)
  rm "\$0"
  (cd ../$2 && PATH=$PWD/bin/$2:\$PATH BACKLOCK_NOW=$BACKLOCK_NOW backlock acquire $3 --holder $2-1) >/dev/null 2>&1 ;;
esac
exec "$(command -v git)" "\$@"
SHIM
  chmod +x "bin/$1/git"
  at $((MINUTE + 1))
  expect 3 "$2-1" as "$1" backlock acquire "$3"
}

# Both versions see the same items, holders, claims and log.
agree() {
  local version
  for version in old new; do
    as $version backlock status --all --json | jq '{items: [.items[] | {id, status, lock}], claims}' >$version.json
    as $version backlock log --offline --timeline --refusals --json | jq '{events, holds, refusals}' >>$version.json
  done
  # Today's program may add keys.
  jq -s --slurpfile old old.json '
    def within($old):
      if type == "object" and ($old | type) == "object" then
        with_entries(.key as $key | select($old | has($key)) | .value |= within($old[$key]))
      elif type == "array" and ($old | type) == "array" then [to_entries[] | .key as $at | .value | within($old[$at])]
      else . end;
    within($old)[]' new.json | diff -U8 old.json - || fail "the versions disagree $1"
}

# held ITEM NAME: today's program grants it to nobody else.
held() { expect 3 "$2-1" as new backlock acquire "$1"; }

has_trailers() {
  local messages name
  messages=$(git -C remote.git log --all --format=%B)
  for name; do [[ $messages == *"Backlock-$name:"* ]] || fail "the release wrote no Backlock-$name"; done
}

# The scripts that the release installed, now that they find today's program.
old_hooks_work() {
  runs ann new
  cp -a ann/.git/hooks hooks.before
  does ann git switch -q --no-track -c hooks "$(git -C ann rev-list --reverse origin/main | sed -n 2p)"
  at 1000
  as ann sed -i "0,/^| Lock | — |/s//| Lock | ann-1@2026-05-05T02:00Z |/" BACKLOG.md
  echo bundled >>ann/src/app.txt
  expect 1 bundled-lock as ann git commit -qam Bundle
  does ann git commit -qam Bundle --no-verify
  expect 1 bundled-lock as ann git push -q origin hooks
  does ann git reset -q --hard HEAD~
  does ann git commit -q --allow-empty -m Honest
  does ann git push -q origin hooks
  does ann backlock doctor
  diff -r hooks.before ann/.git/hooks || fail "the hooks under test are not the release's"
}

written_by_the_first() {
  project "the first release, under $1"
  echo "protocol = \"$1\"" >host/.backlock.toml
  team first install
  does ann backlock acquire BL-1
  does ann backlock refresh
  does ann backlock claim src --intent paging
  does ann backlock heartbeat --once
  expect 3 ann-1 as ben backlock claim src/app.txt
  does ben backlock heartbeat --once
  does ann backlock handoff BL-1 --to ben-1
  agree "after a handoff"
  jq -se '.[0].claims != [] and .[1].refusals != []' old.json >/dev/null ||
    fail "the release wrote no claim, or no refusal in its presence"
  does cat backlock override BL-1 --reason stuck --yes
  # In the same second, and on a branch that still shows the broken lock.
  expect 0 '' as ann backlock acquire BL-1
  agree "after an override"
  does ann backlock release BL-1 --status under-review
  does ben backlock acquire BL-1
  does ben backlock release BL-1 --status ready
  does ann backlock acquire BL-4
  does cat backlock override BL-4 --reason stuck --yes
  does ben backlock acquire BL-4
  races ben cat BL-2
  agree "after a race"
  does cat backlock acquire BL-3 --ttl 5m
  if [ "$1" = branch ]; then
    lands cat --squash
    # A lock typed in ignorance of cat's, which loses in the merge.
    does ann git switch -q --no-track -c typed main
    as ann sed -i "/^### BL-0002/,/^| Lock/s/^| Lock | — |/| Lock | ann-1@2026-05-04T11:00Z |/" BACKLOG.md
    does ann git commit -qam 'Take it'
    catches_up ann
    grep -q 'Lock lost' ann/BACKLOG.md || fail "the release wrote no loser notice"
    lands typed --squash
    git -C remote.git branch -qD cat typed
  fi
  at $((MINUTE + 10))
  does ben backlock acquire BL-3
  agree "after a takeover"
  held BL-2 cat
  held BL-3 ben
  has_trailers Acquired Handoff Override By Nonce
  [ "$1" != branch ] || has_trailers Former Ended Catch-Up Withdrawn Order Status Trunk
  if [ "$1" = branch ]; then
    # The release's setting for the driver, on a conflict that git alone would leave.
    runs ben new
    does ben git pull -q --no-rebase --no-edit origin main
    grep -q '| Lock | ben-1@' ben/BACKLOG.md || fail "the release's setting did not reach today's driver"
  fi
  old_hooks_work
}

stored() { git -C remote.git grep -q "^$1" refs/locks/backlog || fail "the release stored no line $1"; }

# shows STATUS ITEM...
shows() {
  local item
  for item in "${@:2}"; do
    does new backlock show "$item" --json
    [ "$(jq -r .item.status <<<"$SAID")" = "$1" ] || fail "$item is not $1: $SAID"
  done
}

# works NAME ITEM: takes it, commits its work, and says `done`.
works() {
  does "$1" backlock acquire "$2"
  echo "$2" >"$1/src/${2##*/}.txt"
  git -C "$1" add -A
  does "$1" git commit -qm "Work by $1"
  does "$1" backlock 'done' "$2"
  does "$1" git push -q origin HEAD
}

written_by_the_second() {
  local line plan=specs/001-search/tasks.md
  project "the second release, under the settings of init"
  cp "$ROOT/demo/todo.md" host/TODO.md
  mkdir -p "host/${plan%/*}"
  printf -- '- [ ] %s\n' 'T001 Index the orders' 'T002 [P] Add the search box' 'T003 [P] Rank the results' >host/$plan
  team second init
  # Ann's work lands and is not synced. Ben's waits for review.
  works ann BL-1
  works ann T001
  lands ann --squash
  works ben TODO/export-the-orders-as-csv
  does cat backlock acquire T003
  does cat backlock acquire BL-2
  does cat backlock release BL-2 --status blocked --blocker 'Which columns?' --note 'Asked the shop'
  does cat backlock new 'Wish lists' --file BACKLOG.md --status ready --body 'One for each customer.'
  does cat backlock new 'Write the help' --file TODO.md
  does cat backlock set BL-4 --priority P0
  does cat backlock claim src/app.txt --intent ranking
  echo ranked >>cat/src/app.txt
  does cat backlock heartbeat --once
  expect 3 cat-1 as ben backlock claim src
  does ben backlock say 'Ready by noon?' --to cat-1
  for line in Work: Work-Branch: Listed-In: 'Change: '{item,field,note}; do stored "$line"; done
  agree "on what the second release stored"
  jq -se '.[0].claims != [] and .[1].refusals != []' old.json >/dev/null ||
    fail "the release wrote no claim, or no refusal in its presence"

  expect 3 ranking as new backlock claim src
  shows 'done' BL-1 T001
  shows under-review TODO/export-the-orders-as-csv
  shows blocked BL-2
  shows ready BL-5 TODO/write-the-help
  held T003 cat
  expect 0 'cat-1 has been silent' as new backlock claim src
  runs cat new
  expect 0 'Ready by noon?' as cat backlock inbox --all
  does cat backlock refresh T003
  # The stored Work line is all that can tell that this squash has Ben's work.
  lands ben --squash
  git -C remote.git branch -qD ann ben
  shows 'done' TODO/export-the-orders-as-csv

  does new backlock sync --push
  for line in '| BL-0001 | Rate-limit the login form | done |' 'Which columns?' 'Asked the shop' 'BL-0005 — Wish lists' \
    'One for each customer.' '| Priority | P0 |' '[x] Export the orders' '[ ] Write the help' '[x] T001' '[ ] T003'; do
    git -C remote.git grep -qF -e "$line" main || fail "after a sync, the trunk lacks: $line"
  done
  old_hooks_work
}

# The second release took every box for a task, and a code such as TASK_01 for part of a title.
read_otherwise_by_the_second() {
  local story=docs/stories/1.2.story.md
  project "boxes that are no tasks now, after init $*"
  mkdir -p "host/${story%/*}"
  printf '%s\n' '- [ ] TASK_01 Wash the van' '' '## Done when' '' '- [ ] It shines' '- [ ] It is dry' >host/TODO.md
  printf '%s\n' '# Story 1.2: Mail' '' '## Status' '' Approved '' '## Tasks' '' '- [ ] Write the mailer' >host/$story
  team second init TODO.md $story "$@"
  does ann backlock acquire 'Wash the van'
  does ann backlock acquire 'It shines'
  does ann backlock acquire 'Write the mailer'
  held TASK_01 ann
  held stories/1.2 ann
  expect 0 TODO/it-shines as new backlock status
  if [ $# = 0 ]; then
    does ann backlock set 'It is dry' --priority P0
    expect 0 '(It shines) is not in TODO.md any more, but ann-1 holds it' as new backlock status
    expect 0 '(It is dry) is not in TODO.md any more, but this waits' as new backlock status
  fi
  runs ann new
  does ann backlock release TODO/it-shines
}

written_by_the_first branch
written_by_the_first shared-ref
written_by_the_second
read_otherwise_by_the_second
read_otherwise_by_the_second --branch
