# shellcheck shell=bash disable=SC2154
url=${BACKLOCK_SOURCE%#*} pin=${BACKLOCK_SOURCE##*#}
if [ -z "$BACKLOCK_SOURCE" ]; then
  command -v backlock || { echo "Say where to get backlock: run 'backlock install --ci' with --source." >&2 && exit 1; }
elif [ ! -x "$root/bin/backlock" ]; then
  work=$(mktemp -d)
  if [[ $pin == sha256=* ]]; then
    printf '%s' "${BACKLOCK_SOURCE_TOKEN:+Authorization: Bearer $BACKLOCK_SOURCE_TOKEN}" |
      curl -sSfL --proto-redir =https -H @- -H 'Accept: application/octet-stream' -o "$work/archive" "$url"
    sha256sum --check <<<"${pin#*=}  $work/archive"
    mkdir -p "$root/bin"
    tar -xzof "$work/archive" --strip-components=1 -C "$root/bin"
  else
    # shellcheck disable=SC2016
    helper='![ -z "$BACKLOCK_SOURCE_TOKEN" ] || printf "username=backlock\npassword=%s\n" "$BACKLOCK_SOURCE_TOKEN"; :'
    git -c credential.helper= -c credential.helper="$helper" clone --quiet --no-checkout "$url" "$work"
    git -C "$work" switch --quiet --detach "$pin"
    PATH=$PATH:$HOME/.cargo/bin
    command -v cargo || curl --proto '=https' -sSf https://sh.rustup.rs | sh -s -- -y --profile minimal
    # A build runs the dependencies' own scripts, which are given no token.
    env -u BACKLOCK_TOKEN -u BACKLOCK_SOURCE_TOKEN -u CI_JOB_TOKEN -u CI_REPOSITORY_URL \
      cargo install --locked --root "$root" --path "$work"
  fi
fi
