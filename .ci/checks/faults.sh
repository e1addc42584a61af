#!/usr/bin/env bash
# Strikes each command at each of its writes with `kill -9`, a full disk and a refused write, and runs it on a disk
# that is really full and under a limit on file sizes. Every file must then be the old one or the new one, and the next
# command must work. Then each documented limit must refuse under a memory cap. Needs Linux, for strace.
# shellcheck source=.ci/lib.sh
. "$(dirname "$0")/../lib.sh"
apt_tool strace
use_backlock
# A namespace of its own lets any user mount a small disk, which goes away with the script.
if [ -z "${CAN_MOUNT:-}" ] && unshare --map-root-user --mount true 2>/dev/null; then
  CAN_MOUNT=1 exec unshare --map-root-user --mount bash "$0"
fi
sandbox
DISK=$SANDBOX/disk
mkdir "$DISK"
if [ -n "${CAN_MOUNT:-}" ] && mount -t tmpfs -o size=2m tmpfs "$DISK"; then
  trap 'umount --lazy "$DISK"; rm -rf "$SANDBOX"' EXIT
  FREE_PAGES=(0 1 2 3 4 5 6 8 10 12 14 16)
else
  echo "No tmpfs can be mounted here, so a full disk is only injected."
  FREE_PAGES=()
fi
git config --global core.fsync none
git config --global gc.auto 0
git config --global maintenance.auto false
export BACKLOCK_HOLDER=ann-1 BACKLOCK_NOW=2026-05-04T09:00:00Z
export GIT_AUTHOR_DATE=$BACKLOCK_NOW GIT_COMMITTER_DATE=$BACKLOCK_NOW

WRITES=write,writev,pwrite64,rename,renameat,renameat2,link,linkat,mkdir,unlink,unlinkat,fchmod,chmod,ftruncate
WORLD=$DISK/world
LOG=$SANDBOX/log

# world PROTOCOL: a remote and a clone that holds BL-0002 and has unsaved text. Leaves the shell in the clone.
world() {
  cd "$SANDBOX"
  rm -rf "$WORLD"
  git init -q --bare --template= "$WORLD/remote.git"
  git init -q --template= "$WORLD/ann"
  cd "$WORLD/ann"
  git remote add origin "$WORLD/remote.git"
  for n in 1 2 3; do
    printf '### BL-000%s — Task\n\n- **Status:** ready\n- **Lock:** —\n\n%0900d\n\n' "$n" 0
  done >BACKLOG.md
  echo "protocol = \"$1\"" >.backlock.toml
  mkdir .agents
  : >.agents/file_locks.jsonl
  backlock install >"$LOG" 2>&1
  git add -A
  git commit -qm Start
  git push -qu origin main
  backlock acquire BL-2 >"$LOG" 2>&1
  echo Unsaved. >>BACKLOG.md
}

restore() {
  cd "$SANDBOX"
  rm -rf "$WORLD"
  cp -a "$SANDBOX/saved" "$WORLD"
  cd "$WORLD/ann"
}

broken() {
  cat "$LOG" >&2
  fail "$*"
}

# judge FILE FAULT COMMAND...: the file is whole, the same command now works, and so does the next.
judge() {
  local file=$1 what="backlock ${*:3}, $2" code=0
  shift 2
  ! grep -q panicked "$LOG" || broken "$what: a panic"
  cmp -s "$file" "$SANDBOX/old" || cmp -s "$file" "$SANDBOX/new" || broken "$what: $file is neither old nor new"
  backlock "$@" >>"$LOG" 2>&1 || code=$?
  # A release or handoff that had got through is refused the second time.
  [[ $code = 0 || ($code = 3 && $1 =~ release|handoff) ]] || broken "$what: run again, it exits $code"
  backlock acquire BL-3 >>"$LOG" 2>&1 || broken "$what: the next command fails"
  grep -q Unsaved. BACKLOG.md || broken "$what: text is lost"
  [ -z "$(git ls-files --others --exclude=.gitattributes)" ] || broken "$what: a stray file is left"
  git diff --cached --quiet || broken "$what: the index is left changed"
  git fsck --no-dangling >>"$LOG" 2>&1 || broken "$what: git fsck fails"
  strikes=$((strikes + 1))
}

# strike FILE COMMAND...: every fault at every write of a command that changes FILE.
strike() {
  local file=$1 count call fault n strikes=0
  shift
  rm -rf "$SANDBOX/saved"
  cp -a "$WORLD" "$SANDBOX/saved"
  cp "$file" "$SANDBOX/old"
  strace -o "$SANDBOX/trace" -e "trace=$WRITES" -e signal=none backlock "$@" >"$LOG" 2>&1 || broken "backlock $* fails"
  cp "$file" "$SANDBOX/new"
  while read -r count call; do
    for n in $(seq "$count"); do
      for fault in signal=KILL "error=$([ "$call" = write ] && echo ENOSPC || echo EROFS)"; do
        restore
        # A disk that is full stays full. The subshell keeps bash's report of a kill out of the output.
        (strace -o /dev/null -e "trace=$call" -e "inject=$call:$fault:when=$n+" backlock "$@" || true) >"$LOG" 2>&1 </dev/null
        judge "$file" "$fault at $call $n" "$@"
      done
    done
  done < <(grep -oE '^[a-z0-9]+' "$SANDBOX/trace" | sort | uniq -c)
  # Unlike an injected error, this lets part of a write through, and it binds git too.
  for n in 0 1; do
    restore
    (trap '' XFSZ && ulimit -f "$n" && { backlock "$@" || true; }) 2>&1 | cat >"$LOG"
    judge "$file" "files limited to $n KiB" "$@"
  done
  for n in "${FREE_PAGES[@]}"; do
    restore
    cat /dev/zero >"$DISK/filler" 2>/dev/null || truncate -s "-$((n * 4))K" "$DISK/filler"
    backlock "$@" >"$LOG" 2>&1 </dev/null || true
    rm "$DISK/filler"
    judge "$file" "$n pages free" "$@"
  done
  restore
  echo "backlock $*: $strikes faults"
}

for protocol in branch shared-ref; do
  step "faults under $protocol"
  world "$protocol"
  strike BACKLOG.md acquire BL-1
  strike BACKLOG.md release BL-2 --status 'done' --note finished
done
strike BACKLOG.md new Title --file BACKLOG.md
strike .agents/file_locks.jsonl claim .agents/state.md
rm .gitattributes
git commit -qm 'Drop the attributes' .gitattributes
echo '*.png binary' >.gitattributes
backlock uninstall >"$LOG" 2>&1
strike .gitattributes install

# refuses WORDS COMMAND...: fails with these words, in 2 seconds of processor time and too little memory for the file.
refuses() {
  local words=$1 code=0
  shift
  (ulimit -v 262144 -d 61440 -t 2 && exec backlock "$@") >"$LOG" 2>&1 || code=$?
  if [[ $code != [12] ]] || ! grep -q "$words" "$LOG"; then broken "backlock $1 exits $code at the limit of $words"; fi
}

step "limits"
WORLD=$SANDBOX/large
world branch
refuses 1,024 claim "$(printf '%01025d' 0)"
refuses 1,000 claim $(seq 1001)
truncate -s $((64 * 1024 * 1024 + 1)) BACKLOG.md
refuses '64 MiB' check
refuses '64 MiB' acquire BL-1
refuses '64 MiB' new Title --file BACKLOG.md
git add BACKLOG.md
refuses '64 MiB' check --staged
git -c core.hooksPath=none commit -qm 'Too large'
git -c core.hooksPath=none push -q
refuses '64 MiB' status
refuses '64 MiB' next
echo "each limit refuses"
