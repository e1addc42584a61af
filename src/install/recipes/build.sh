# shellcheck shell=sh disable=SC2154
if [ -z "$BACKLOCK_SOURCE" ]; then
  command -v backlock || { echo "Set BACKLOCK_SOURCE in this workflow to backlock's URL#COMMIT." >&2 && exit 1; }
elif [ ! -x "$root/bin/backlock" ]; then
  PATH=$PATH:$HOME/.cargo/bin
  command -v cargo || curl --proto '=https' -sSf https://sh.rustup.rs | sh -s -- -y --profile minimal
  cargo install --locked --root "$root" --git "${BACKLOCK_SOURCE%#*}" --rev "${BACKLOCK_SOURCE##*#}" backlock
fi
