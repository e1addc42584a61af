#!/usr/bin/env bash
# Chromium and Firefox open the pages that `board --html` writes: the demo's, an empty one, one full of hostile text,
# and one of 10,000 items. With a folder as its argument, it leaves screenshots there. With QUICK set, as by a plain
# .ci/run, it leaves Firefox out.
# Inputs: .ci/checks/board.mjs
# shellcheck source=.ci/lib.sh
. "$(dirname "$0")/../lib.sh"
shots=${1:+$(mkdir -p "$1" && cd "$1" && pwd)}
browsers=(chromium)
if [ -n "${QUICK:-}" ]; then echo "Only Chromium. --all runs Firefox too."; else browsers+=(firefox-esr); fi
for browser in "${browsers[@]}"; do apt_tool "$browser"; done
web_tools
use_backlock
sandbox

"$ROOT/demo/run" demo.html >/dev/null

# project NAME: a repository with standard input as its BACKLOG.md.
project() {
  git init -q "$1"
  cat >"$1/BACKLOG.md"
  echo 'protocol = "shared-ref"' >"$1/.backlock.toml"
  git -C "$1" add -A
  git -C "$1" commit -qm Start
}

git init -q empty
(cd empty && backlock board --html ../empty.html)

# Each of these would set `ran`, or ask for a file, if it were taken for markup.
markup='</script><script>ran=1</script><img/src=x.png/onerror=ran=1>"onfocus=ran=1<!--'
project 'hostile<b>' <<EOF
### BL-1 — Title $markup

| Field | Value |
|---|---|
| Status | <svg/onload=ran=1> |
| Lock | <img/src=holder.png/onerror=ran=1>@$(date -u -d '1 hour' +%FT%RZ) |
| Owner | <iframe src=field.html></iframe> |

<script>ran=1</script>

<style>body { background: url(style.png) }</style>

<meta http-equiv="refresh" content="0; url=away.html">

[script](javascript:ran=1) <javascript:ran=1> [data](data:text/html,x) [kept](https://example.org/)
![image](image.png) ![remote](https://example.org/remote.png) <a href="javascript:ran=1">raw</a>

| Left | Right |
|:--|--:|
| a | $(printf 'unbroken%.0s' {1..40}) |

### BL-2 — $(printf '長い題名%.0s' {1..40})

| Field | Value |
|---|---|
| Status | ready |
| Deps | BL-1, <b>gone</b> |
| Lock | — |
EOF
(
  cd 'hostile<b>'
  export BACKLOCK_HOLDER="<i>'\"&</i><script>ran=1</script>"
  git switch -qc '<u>branch</u>'
  backlock acquire BL-2
  backlock release BL-2 --status blocked --blocker "$markup" --note "$markup"
  backlock claim 'src/<b>' --intent "$markup"
  backlock board --html ../hostile.html
)

seq 10000 | awk '{
  printf "### BL-%05d — Improve part %d\n\n| Field | Value |\n|---|---|\n", $1, $1
  printf "| Status | %s |\n| Priority | P%d |\n| Lock | — |\n\n", $1 % 50 ? $1 % 3 ? "ready" : "done" : "blocked", $1 % 4
  printf "**Why:** It is slow on large inputs, and its messages do not say what to do next. Ticket t%dx.\n\n", $1
}' | project large
(cd large && backlock board --html ../large.html)

# A plan with sections and labels, a live collision, work on a done item, and an expired lock on the best item.
git init -q plans
(
  cd plans
  plan=openspec/changes/add-a-very-long-name-for-this-change
  mkdir -p $plan specs/001-export
  printf '%s\n' '## 1. Storage' '' "- [ ] 1.1 Add the \`orders\` table" '  - [ ] 1.1.1 Migrate' >$plan/tasks.md
  printf '%s\n' '- [ ] T001 [P] Sketch' '- [ ] T002 [P] Measure' '- [ ] T003 Build' >specs/001-export/tasks.md
  item() { printf '### BL-000%s — Item\n\n| Field | Value |\n|---|---|\n| Status | %s |\n| Lock | %s |\n%b\n' "$@"; }
  at() { date -u -d "$1" +%FT%RZ; }
  {
    item 1 ready — ''
    item 2 "done" "ben-1@$(at '1 hour')" ''
    item 4 in-progress "cy-1@$(at '-1 hour')" "| Priority | P0 |\n| Labels | urgent |\n| $(printf 'Long %.0s' {1..12})| readable words |\n"
  } >BACKLOG.md
  echo 'backlog = ["BACKLOG.md", "**/tasks.md"]' >.backlock.toml
  git add -A
  git commit -qm Start
  for racer in ann-1:2 bob-1:1; do
    git switch -qc "${racer%:*}" main
    sed -i "0,/Lock | —/s//Lock | ${racer%:*}@$(at '1 hour')/" BACKLOG.md
    GIT_AUTHOR_DATE="$(($(date +%s) - 600 * ${racer#*:})) +0000" git commit -qam Take
  done
  git switch -q main
  backlock board --html ../plans.html
)

# A night's run: one task lands at its second try, one is on its second try, and one can never pass the test.
git init -q --bare night.git
printf -- '- [ ] T00%s Task\n' 1 2 3 | project night
(
  cd night
  echo 'write-back = "sync"' >>.backlock.toml
  git commit -qam Sync
  git remote add origin ../night.git
  git push -qu origin main
  # shellcheck disable=SC2016
  agent='case $BACKLOCK_ITEM in *1) rm bad || touch bad ;; *2) exit 1 ;; *3) echo more >>bad ;; esac
    touch work && git add -A && git commit -qm Work'
  expect 1 'Landed 1 item' backlock run --next --land --attempts 2 --test 'test ! -e bad' -- sh -c "$agent"
  backlock acquire T002
  backlock board --html ../night.html
)
seq 60 | awk '{ print "- [ ] Task " $1 }' | project watched

# Node looks for packages beside the script.
ln -s "$WEB_MODULES" node_modules
cp "$ROOT/.ci/checks/board.mjs" .
for browser in "${browsers[@]}"; do
  step "$browser"
  PROGRAM=$(command -v "$browser") SHOTS=$shots node --test-reporter=spec board.mjs
done
