#!/bin/sh
# Puts backlock in a folder, from a release archive or by building this checkout, and sets up a clone.
# install.ps1 is the same for PowerShell.
set -eu

usage() {
  cat <<'TEXT'
Usage: install.sh [--archive FILE] [--bin-dir FOLDER] [REPOSITORY [OPTION...]]

  --archive FILE     a release archive or its URL, with FILE.sha256 beside it; by default this checkout is built
  --bin-dir FOLDER   where the program goes; by default cargo's bin folder if there is one, or else ~/.local/bin
  REPOSITORY         the clone to run `backlock install` in
  OPTION...          options for that command, such as --shared-ref or --agents
TEXT
}

stop() {
  printf 'install.sh: %s\n' "$1" >&2
  exit 2
}

# fetch FILE-OR-URL COPY
fetch() {
  case $1 in
    *://*) curl --fail --silent --show-error --location --proto-redir =https --output "$2" --url "$1" ;;
    *) cp -- "$1" "$2" ;;
  esac
}

sha256() { if command -v sha256sum >/dev/null; then sha256sum; else shasum -a 256; fi; }

unpack() {
  fetch "$archive" "$stage/archive" || stop "cannot read $archive."
  fetch "$archive.sha256" "$stage/sum" || stop "cannot read $archive.sha256, which must be beside the archive."
  found=$(sha256 <"$stage/archive" | cut -c 1-64)
  if [ -z "$found" ] || [ "$found" != "$(cut -c 1-64 "$stage/sum" | sed y/ABCDEF/abcdef/)" ]; then
    stop "$archive does not match its checksum, so nothing was installed. Download both again."
  fi
  mkdir "$stage/bin"
  if ! tar -xzof - --strip-components=1 -C "$stage/bin" <"$stage/archive" || ! "$stage/bin/backlock" --version >/dev/null; then
    stop "$archive has no backlock that runs here. Take the one for $(uname -sm), or build from source."
  fi
}

build() {
  # The PATH keeps cargo from advising a folder that is about to go.
  (cd -- "$(dirname -- "$0")" && PATH=$stage/bin:$PATH cargo install --locked --path . --root "$stage")
}

bin_dir=${CARGO_HOME:-$HOME/.cargo}/bin
[ -d "$bin_dir" ] || bin_dir=$HOME/.local/bin
unset archive
repository=
options=
while [ $# -gt 0 ]; do
  case $1 in
    -h | --help) usage && exit ;;
    --archive) archive=${2-} && shift $(($# > 1)) ;;
    --archive=*) archive=${1#*=} ;;
    --bin-dir) bin_dir=${2-} && shift $(($# > 1)) ;;
    --bin-dir=*) bin_dir=${1#*=} ;;
    --shared-ref* | --agents | --agents=* | --ci=* | --project-hooks | --server) options="$options $1" ;;
    -*) stop "there is no option $1. See install.sh --help." ;;
    *) if [ -z "$repository" ]; then repository=$1; else stop "name one repository, not both $repository and $1."; fi ;;
  esac
  shift
done

[ -n "$bin_dir" ] || stop "--bin-dir needs a folder."
[ -n "${archive-none}" ] || stop "--archive needs a file."
case ${archive-} in *.zip) stop "$archive is for Windows. Install it with install.ps1." ;; esac
[ -n "$repository" ] || [ -z "$options" ] || stop "name the repository to set up with$options."
command -v git >/dev/null || stop "git is missing. Install git 2.39 or later, then run this again."
if [ -z "${archive-}" ]; then
  [ -f "$(dirname -- "$0")/Cargo.toml" ] || stop "this is not a checkout of backlock. Name a release with --archive."
  command -v cargo >/dev/null ||
    stop "cargo is missing. Install Rust from https://rustup.rs and open a new terminal, or name a release with --archive."
fi
[ -z "$repository" ] || git -C "$repository" rev-parse --git-dir >/dev/null || stop "$repository is not a git repository."

unset CDPATH
# No shell expands the ~ in --bin-dir=~/bin.
case $bin_dir in \~ | \~/*) bin_dir=$HOME${bin_dir#?} ;; esac
case ${archive-} in \~/*) archive=$HOME${archive#?} ;; esac
mkdir -p -- "$bin_dir" || stop "cannot make $bin_dir. Choose another folder with --bin-dir."
bin_dir=$(cd -- "$bin_dir" && pwd)
# Made beside its place and then renamed, so that a hook never finds half a program, and a running one goes on.
stage=$(mktemp -d "$bin_dir/.backlock-XXXXXX") || stop "cannot write to $bin_dir. Choose another folder with --bin-dir."
trap 'rm -rf "$stage"' EXIT
trap 'exit 130' INT TERM
if [ -n "${archive-}" ]; then unpack; else build; fi
mv -f "$stage"/bin/backlock* "$bin_dir/"
printf 'Installed %s/backlock\n' "$bin_dir"

if [ -n "$repository" ]; then
  set -f
  # shellcheck disable=SC2086 # one word an option: a ref's name has no spaces
  (cd -- "$repository" && "$bin_dir/backlock" install $options)
else
  echo 'Next, run "backlock init" in a repository, or "backlock install" in a clone of one that uses it.'
fi

case :$PATH: in
  *:"$bin_dir":* | *:"$bin_dir"/:*) ;;
  *)
    quoted=$(printf '%s' "$bin_dir" | sed 's/[\\"$`]/\\&/g')
    printf '\n%s is not on PATH. The hooks do not need it there. To type "backlock" yourself,\n' "$bin_dir" >&2
    printf "add this line to your shell's profile:\n  export PATH=\"%s:\$PATH\"\n" "$quoted" >&2
    ;;
esac
