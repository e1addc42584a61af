#!/usr/bin/env bash
# Life beside real hook managers, whichever is installed first, with this machine's git and one that has config hooks.
# Either both run, or `doctor` says that backlock does not, and its mend makes it.
# Inputs: .pre-commit-hooks.yaml
# shellcheck source=.ci/lib.sh
. "$(dirname "$0")/../lib.sh"
conda_env git=2.56
new_git=$TOOL/bin
conda_tool lefthook
pip_tool pre-commit prek
npm_tool husky@9
apt_tool git-lfs
use_backlock
sandbox
unset CI HUSKY LEFTHOOK SKIP

# Each set_up_* gives a manager a pre-commit and a pre-push job, which leave the file .git/ran-EVENT.

set_up_husky() {
  mkdir -p .husky
  for event in pre-commit pre-push; do echo "touch .git/ran-$event" >".husky/$event"; done
  husky
}

set_up_lefthook() {
  for event in pre-commit pre-push; do echo "$event: { commands: { theirs: { run: touch .git/ran-$event } } }"; done >lefthook.yml
  lefthook install
}

# framework PROGRAM [ENTRY]: pre-commit or prek, with one more entry in its list of repositories.
framework() {
  {
    echo "repos:"
    for event in pre-commit pre-push; do
      echo "- { repo: local, hooks: [{ id: $event, name: theirs, entry: touch .git/ran-$event, language: system,"
      echo "    stages: [$event], always_run: true, pass_filenames: false }] }"
    done
    echo "${2:-}"
  } >.pre-commit-config.yaml
  "$1" install --hook-type pre-commit --hook-type pre-push
}

set_up_pre-commit() { framework pre-commit; }
set_up_prek() { framework prek; }
set_up_pre-commit-with-our-jobs() { framework pre-commit "$our_jobs"; }
set_up_prek-with-our-jobs() { framework prek "$our_jobs"; }

# git-lfs does not write over a hook, and says so with status 2. Its filters are set up all the same.
set_up_git-lfs() {
  git lfs install --local || [ $? = 2 ]
  git lfs track '*.bin'
}

set_up_git-lfs-by-force() {
  git lfs install --local --force
  git lfs track '*.bin'
}

set_up_global-folder() {
  mkdir -p ../global
  for event in pre-commit pre-push; do printf '#!/bin/sh\ntouch .git/ran-%s\n' $event >"../global/$event"; done
  chmod +x ../global/*
  git config --global core.hooksPath "$(cd ../global && pwd)"
}

mends() { { backlock doctor --json || true; } | python3 -c '
import json, sys
for mend in dict.fromkeys(check["mend"] for check in json.load(sys.stdin)["checks"] if check["mend"]):
    print(mend, end="\0")'; }

# Does what the mends say, as someone would who knows nothing else.
follow_doctor() {
  local mend all
  mapfile -d '' all < <(mends)
  for mend in "${all[@]}"; do
    echo "mend: $mend"
    case $mend in
      "Run \`"*) eval "$(cut -d '`' -f 2 <<<"$mend")" ;;
      "Add this to lefthook-local.yml"*) tail -n +2 <<<"$mend" >>lefthook-local.yml && lefthook install && backlock install ;;
      *"as its second line"*)
        for hook in ../global/{pre-commit,pre-push,post-merge,post-rewrite}; do
          printf '#!/bin/sh\n%s\n%s\n' "$(tail -n 1 <<<"$mend")" "$(tail -n +2 "$hook" 2>/dev/null)" >"$hook.new"
          mv "$hook.new" "$hook" && chmod +x "$hook"
        done
        ;;
      *) fail "this mend cannot be followed: $mend" ;;
    esac
  done
}

commit_set_up() {
  git add -A
  git commit --no-verify -q --allow-empty -m "Set up"
}

judged_once() {
  [ "$(grep -c bundled-lock <<<"$SAID")" = 1 ] || expect 0 "runs twice" backlock doctor
}

both_run() {
  commit_set_up
  rm -f .git/ran-*
  echo "$RANDOM $RANDOM" | tee large.bin >>src/app.txt
  git add -A
  git commit -m Code
  git push
  if [[ $manager == git-lfs* ]]; then
    [ -n "$(find ../remote.git/lfs -name "$(sha256sum <large.bin | cut -c -64)")" ] || fail "the large file stayed behind"
  else
    ls .git/ran-pre-commit .git/ran-pre-push
  fi
  bundle
  expect 1 bundled-lock git commit -am Bundle
  judged_once
  git commit --no-verify -qam Bundle
  expect 1 bundled-lock git push
  judged_once
  git reset -q --hard HEAD~
}

scenario() {
  shop repo
  git clone -q --bare repo remote.git
  cd repo
  git remote add origin "file://$PWD/../remote.git"
  git push -qu origin main
  if [ "$first" = backlock ]; then backlock install; fi
  "set_up_$manager"
  if [ "$first" != backlock ]; then backlock install; fi
  commit_set_up
  if backlock doctor; then both_run; fi
  # One mend may lead to a warning with another.
  follow_doctor
  follow_doctor
  [ -z "$(mends | tr -d '\0')" ] || fail "the mends were not enough: $(backlock doctor)"
  both_run

  # Managers write their hooks anew, as at each `npm install`.
  if [[ $manager != @(git-lfs-by-force|global-folder) ]]; then
    if [ "$manager" = husky ]; then husky; else echo "# Changed" >>lefthook.yml && "set_up_$manager"; fi
    backlock doctor
    both_run
  fi

  backlock uninstall
  rm -f .git/ran-*
  echo more >>src/app.txt
  git commit -am Code
  [[ $manager == git-lfs* ]] || ls .git/ran-pre-commit
}

git init -q jobs
cp "$ROOT/.pre-commit-hooks.yaml" jobs/
git -C jobs add -A
git -C jobs commit -qm Jobs
our_jobs="- { repo: $SANDBOX/jobs, rev: $(git -C jobs rev-parse HEAD), hooks: [{ id: backlock-pre-commit }, { id: backlock-pre-push }] }"

managers=("$@")
[ $# -gt 0 ] ||
  managers=(husky lefthook {pre-commit,prek}{,-with-our-jobs} git-lfs git-lfs-by-force global-folder)
for PATH in "$PATH" "$new_git:$PATH"; do
  for manager in "${managers[@]}"; do
    for first in backlock "$manager"; do
      cd "$(mktemp -d "$SANDBOX/case-XXXXXX")"
      git config --global --unset core.hooksPath || true
      printf '%s: %s, %s first: ' "$(git --version)" "$manager" "$first"
      # In the background, since bash ignores `set -e` in a command whose status is tested.
      (set -x && scenario) >log 2>&1 &
      wait $! || { echo && cat log && fail "see above"; }
      if grep -q '^mend: ' log; then echo "both run after the mend"; else echo "both run"; fi
    done
  done
done
