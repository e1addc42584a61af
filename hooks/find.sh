# shellcheck shell=sh
# Finds backlock: first where it was installed from, since a GUI client's PATH is short, and then on PATH, where an
# upgrade may have put it. The clone's spare copy, if it has one, is preferred to a launcher script.
backlock_bin='@BINARY@'
if [ ! -x "$backlock_bin" ]; then
  backlock_bin=$(command -v backlock) || backlock_bin=
  backlock_spare=$(git rev-parse --git-common-dir)/backlock/bin/backlock || backlock_spare=
  if [ -x "$backlock_spare" ] && { [ -z "$backlock_bin" ] || [ "$(head -c 2 "$backlock_bin")" = '#!' ]; }; then
    backlock_bin=$backlock_spare
  fi
fi
