# shellcheck shell=sh disable=SC2154,SC3013
# The merge driver. It lives in the clone's git config as one line, so there is no file to lose or to move.
# Arguments: base, ours (also the result), theirs, marker size, path, and three labels.
#
# When a driver fails, git keeps only our side and adds no markers. So backlock's status is believed only if the result
# was written (git wrote theirs after ours) or the program really is backlock, and a conflict only with its markers.
backlock_merge() {
  '@FIND@'
  status=127
  [ -z "$backlock_bin" ] || { "$backlock_bin" merge-driver -- "$@"; status=$?; }
  if [ "$status" -le 1 ] && { [ "$2" -nt "$3" ] || "$backlock_bin" --version | grep -q '^backlock '; }; then
    [ "$status" = 0 ] && return 0
    grep -q '<<<<<<<' "$2" && return 1
  fi
  printf 'backlock: the backlock program is missing or failed, so git merges %s line by line. Check its locks, and run "backlock doctor".\n' "$5" >&2
  git merge-file --marker-size="$4" -L ours -L base -L theirs "$2" "$1" "$3" && return 0
  [ $? -lt 128 ] && grep -q '<<<<<<<' "$2" && return 1
  { echo '<<<<<<< ours' && cat "$2" && printf '\n=======\n' && cat "$3" && printf '\n>>>>>>> theirs\n'; } >"$1" && cat "$1" >"$2"
  return 1
}
