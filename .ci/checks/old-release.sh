#!/usr/bin/env bash
# Today's program reads what the first release wrote, and the two can work in one team.
# Inputs: hooks src/observe src/model src/hooks src/install src/store/ledger src/reports/log src/merge src/values/message
# Inputs: src/store/presence src/commands
# shellcheck source=.ci/lib.sh
. "$(dirname "$0")/../lib.sh"

first_release debug
declare -A PROGRAM=([old]=$TOOL/backlock)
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

# team FOLDER PROTOCOL NAME=VERSION...: a remote, and a clone on its own branch for each. `old` and `new` look on.
team() {
  mkdir "$SANDBOX/$1" && cd "$SANDBOX/$1"
  at 0
  shop host
  echo "protocol = \"$2\"" >host/.backlock.toml
  runs host "${3#*=}"
  does host backlock install
  git -C host add -A
  does host git commit -qm 'Use backlock'
  git clone -q --bare host remote.git
  git -C host remote add origin ../remote.git
  local member name
  for member in "${@:3}" old=old new=new; do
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

# held ITEM NAME: neither version grants it to anyone else.
held() {
  expect 3 "$2-1" as old backlock acquire "$1"
  expect 3 "$2-1" as new backlock acquire "$1"
}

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

written_by_the_release() {
  step "$1: a repository that the release wrote"
  team "written-$1" "$1" ann=old ben=old cat=old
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

# mixed PROTOCOL VERSION OTHER: ann and cat run the one, ben runs the other.
mixed() {
  step "$1: ann and cat run the $2 version, and ben the $3"
  team "mixed-$1-$2" "$1" ann="$2" ben="$3" cat="$2"
  does ann backlock acquire BL-1
  does ann backlock refresh BL-1
  held BL-1 ann

  # The lock is on ann's branch, and ben acts from his.
  does ann backlock handoff BL-1 --to ben-1
  held BL-1 ben
  expect 3 ben-1 as ann backlock refresh BL-1
  does ben backlock refresh BL-1
  does ben backlock release BL-1
  does cat backlock acquire BL-1
  held BL-1 cat
  at $((MINUTE + 5))

  # The victim of an override hears of it, and takes the item again by a slow clock.
  does ben backlock override BL-1 --reason stuck --yes
  expect 3 stuck as cat backlock refresh BL-1
  at $((MINUTE - 2))
  does cat backlock acquire BL-1 --ttl 3h
  at $((MINUTE + 2))
  held BL-1 cat

  # Another holder takes the item on a branch that still shows the lock which ben has ended.
  does cat backlock acquire BL-2
  does ben backlock override BL-2 --reason stuck --yes
  does cat backlock acquire BL-2 --holder dan-1
  held BL-2 dan

  races ann ben BL-3
  held BL-3 ben
  does ben backlock refresh BL-3 --ttl 2m
  at $((MINUTE + 5))
  does ann backlock acquire BL-3
  expect 3 ann-1 as ben backlock refresh BL-3
  held BL-3 ann

  if [ "$1" = branch ]; then
    lands ann --squash
    catches_up ben
    lands ben
    catches_up cat
    # The trunk's file still shows the lock that ben released from his own branch, and the release believes it.
    expect 3 'is held by' as old backlock acquire BL-1
    expect 3 cat-1 as new backlock acquire BL-1
    lands cat --squash
    git -C remote.git branch -qD cat
    catches_up ben
    catches_up ann
    held BL-1 cat
    held BL-2 dan
    held BL-3 ann
  fi
  does ann backlock release BL-3 --status 'done'
  does ben backlock release BL-2 --holder dan-1
  # For the release, a lock on the trunk binds until its end has landed there.
  if [ "$1" = branch ]; then lands ann && lands ben --squash; fi
  expect 3 'done' as ben backlock acquire BL-3
  does ann backlock acquire BL-2
  held BL-2 ann
}

# beats NAME HOLDER: one round of an MCP session, which is then killed.
beats() {
  coproc SERVER { cd "$1" && exec "../bin/$1/backlock" mcp --holder "$2"; }
  local server=$! hello='{"protocolVersion":"2025-06-18","capabilities":{},"clientInfo":{"name":"a","version":"1"}}'
  printf '{"jsonrpc":"2.0",%s}\n' "\"id\":1,\"method\":\"initialize\",\"params\":$hello" \
    '"method":"notifications/initialized"' \
    '"id":2,"method":"tools/call","params":{"name":"join","arguments":{"name":"a"}}' >&"${SERVER[1]}"
  grep -qm1 '"id":2' <&"${SERVER[0]}" || fail "$2 could not join"
  kill -KILL "$server"
  wait "$server" 2>/dev/null || true
}

beside_agents() {
  step "the release beside a shared heartbeat, messages and an advisory lock"
  team agents shared-ref ann=new ben=old cat=new
  does ann backlock claim src --ttl 1h
  does ann backlock claim docs --ttl 1h --holder dan-1
  does cat backlock say hello --to ann-1
  does cat backlock acquire BL-1 --on-branch
  expect 3 cat-1 as ben backlock acquire BL-1
  does ben backlock heartbeat --once
  expect 0 hello as ann backlock inbox
  # ann-1 has the turn, so dan-1 is heard only through her pushes. Then dan-1 crashes.
  local minute
  for minute in $(seq 1 14); do
    at $((MINUTE + 1))
    beats ann ann-1
    [ "$minute" -gt 8 ] || beats ann dan-1
    [ "$minute" != 12 ] || expect 3 dan-1 as ben backlock claim docs
  done
  expect 3 ann-1 as ben backlock claim src
  expect 0 'dan-1 has been silent' as ben backlock claim docs
}

beside_agents
for protocol in branch shared-ref; do
  written_by_the_release $protocol
  mixed $protocol old new
  mixed $protocol new old
done
