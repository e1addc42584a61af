# shellcheck shell=sh disable=SC2152,SC2154
# Finds backlock and runs one hook.
# `backlock doctor` sets BACKLOCK_PROBE to learn that git gets this far. The hook then fails, so nothing else runs.
# Like every script here it is installed without its comments, and with the words between @ signs filled in.
backlock_hook() {
  '@FIND@'
  [ -z "${BACKLOCK_PROBE-}" ] || { echo "backlock-probe: $backlock_bin"; "$backlock_bin" --version; return 1; }
  backlock_status=127
  [ ! -s "$backlock_bin" ] || { "$backlock_bin" hook '@EVENT@' "$@" && return; backlock_status=$?; }
  case $backlock_status in 126 | 127) ;; *) return "@ON_FAILURE@" ;; esac
  echo "backlock: the backlock program is missing or cannot be run, so @CONSEQUENCE@" >&2
  return "@ON_MISSING@"
}
