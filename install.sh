#!/bin/sh
# Builds backlock from this checkout, puts it in a folder, and sets up a clone. install.ps1 is the same for PowerShell.
set -eu

usage() {
  cat <<'TEXT'
Usage: install.sh [--bin-dir FOLDER] [REPOSITORY [OPTION...]]

  --bin-dir FOLDER   where the program goes; by default cargo's bin folder
  REPOSITORY         the clone to run `backlock install` in
  OPTION...          options for that command, such as --shared-ref or --agents
TEXT
}

stop() {
  printf 'install.sh: %s\n' "$1" >&2
  exit 2
}

bin_dir=${CARGO_HOME:-$HOME/.cargo}/bin
repository=
options=
while [ $# -gt 0 ]; do
  case $1 in
    -h | --help) usage && exit ;;
    --bin-dir) bin_dir=${2-} && shift $(($# > 1)) ;;
    --bin-dir=*) bin_dir=${1#*=} ;;
    --shared-ref* | --agents | --agents=* | --project-hooks | --server) options="$options $1" ;;
    -*) stop "there is no option $1. See install.sh --help." ;;
    *) if [ -z "$repository" ]; then repository=$1; else stop "name one repository, not both $repository and $1."; fi ;;
  esac
  shift
done

[ -n "$bin_dir" ] || stop "--bin-dir needs a folder."
[ -n "$repository" ] || [ -z "$options" ] || stop "name the repository to set up with$options."
command -v git >/dev/null || stop "git is missing. Install git 2.39 or later, then run this again."
command -v cargo >/dev/null ||
  stop "cargo is missing. Install Rust from https://rustup.rs, open a new terminal, then run this again."
[ -z "$repository" ] || git -C "$repository" rev-parse --git-dir >/dev/null || stop "$repository is not a git repository."

unset CDPATH
# No shell expands the ~ in --bin-dir=~/bin.
case $bin_dir in \~/*) bin_dir=$HOME/${bin_dir#??} ;; esac
mkdir -p -- "$bin_dir" || stop "cannot make $bin_dir. Choose another folder with --bin-dir."
bin_dir=$(cd -- "$bin_dir" && pwd)
# Built beside its place and then renamed, so that a hook never finds half a program.
stage=$(mktemp -d "$bin_dir/.backlock-XXXXXX") || stop "cannot write to $bin_dir. Choose another folder with --bin-dir."
trap 'rm -rf "$stage"' EXIT
trap 'exit 130' INT TERM
# The PATH keeps cargo from advising a folder that is about to go.
(cd -- "$(dirname -- "$0")" && PATH=$stage/bin:$PATH cargo install --locked --path . --root "$stage")
mv -f "$stage"/bin/backlock* "$bin_dir/"
printf 'Installed %s/backlock\n' "$bin_dir"

if [ -n "$repository" ]; then
  set -f
  # shellcheck disable=SC2086 # one word an option: a ref's name has no spaces
  (cd -- "$repository" && "$bin_dir/backlock" install $options)
else
  echo 'Next, run "backlock install" in each clone that holds a backlog.'
fi

case :$PATH: in
  *:"$bin_dir":* | *:"$bin_dir"/:*) ;;
  *)
    quoted=$(printf '%s' "$bin_dir" | sed 's/[\\"$`]/\\&/g')
    printf '\n%s is not on PATH. The hooks do not need it there. To type "backlock" yourself,\n' "$bin_dir" >&2
    printf "add this line to your shell's profile:\n  export PATH=\"%s:\$PATH\"\n" "$quoted" >&2
    ;;
esac
