# shellcheck shell=bash
# Shared by .ci/run and the scripts in .ci/checks, each of which also runs by itself:
#
#   #!/usr/bin/env bash
#   # Inputs: install.sh packaging
#   # shellcheck source=.ci/lib.sh
#   . "$(dirname "$0")/../lib.sh"
#   conda_tool actionlint          # installs it once, and puts it on PATH
#   use_backlock                   # builds it unless $BACKLOCK names one, and puts it on PATH
#   sandbox                        # moves into a temporary folder with its own HOME; install tools first
#
# .ci/run skips a script that has passed until the program or one of the inputs in that line changes (see .ci/check).
set -euo pipefail

ROOT=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
CACHE=${BACKLOCK_CI_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/backlock-ci}
# A sandbox changes HOME, and the Rust toolchain must still be found.
export CARGO_HOME=${CARGO_HOME:-$HOME/.cargo} RUSTUP_HOME=${RUSTUP_HOME:-$HOME/.rustup}
mkdir -p "$CACHE"
# What mcp.sh runs, and what mypy checks its script against.
# shellcheck disable=SC2034
MCP_CLIENT=mcp==2.4.1

# The tests make and remove repositories by the thousand, and run hooks from them. A container's /dev/shm may be too
# small for that, or refuse to run programs.
memory_will_do() {
  local probe status=0
  probe=$(mktemp -p /dev/shm) || return
  chmod +x "$probe" && "$probe" && (($(df -Pk /dev/shm | awk 'NR == 2 { print $4 }') > 2 ** 20)) || status=1
  rm -f "$probe"
  return $status
}
if [ -z "${TMPDIR:-}" ] && memory_will_do 2>/dev/null; then export TMPDIR=/dev/shm; fi

step() { printf '\n== %s (at %d s)\n' "$*" "$SECONDS"; }

fail() {
  printf 'FAILED: %s\n' "$*" >&2
  exit 1
}

# cached NAME COMMAND...: runs COMMAND with a new folder as its last argument, unless that has succeeded before.
# Leaves the folder's path in TOOL.
cached() {
  local kind=$1
  TOOL=$CACHE/${1//[^A-Za-z0-9._-]/_}
  shift
  [ -e "$TOOL/.complete" ] || alone "${kind%%-*}" install_once "$@"
}

install_once() {
  [ -e "$TOOL/.complete" ] && return
  retry into_new_folder "$@" >"$TOOL.log" 2>&1 || { cat "$TOOL.log" >&2; fail "could not install ${TOOL##*/}"; }
  touch "$TOOL/.complete"
}

# alone KIND COMMAND...: scripts run side by side, and only one at a time installs a tool of this kind, such as npm.
alone() { (flock 8 && "${@:2}") 8>"$CACHE/$1.lock"; }

into_new_folder() { rm -rf "$TOOL" && "$@" "$TOOL"; }

# For downloads, which may fail through no fault of the change.
retry() { "$@" || { sleep 5 && "$@"; } || { sleep 30 && "$@"; }; }

# conda_env SPEC: a conda-forge package in $TOOL/bin, which is not put on PATH.
conda_env() {
  command -v micromamba >/dev/null || fail "micromamba is needed to install $1 from conda-forge"
  cached "conda-$1" micromamba create --yes --quiet --channel conda-forge "$1" --prefix
}

conda_tool() {
  conda_env "$1"
  PATH=$TOOL/bin:$PATH
}

# Puts first on PATH a Rust that has the standard library for Windows and macOS, and its source. It builds in the cache.
cross_rust() {
  local packages=(rust rust-src rust-std-x86_64-pc-windows-msvc rust-std-aarch64-apple-darwin) version=1.96.0
  cached "conda-rust-$version" micromamba create --yes --quiet --channel conda-forge "${packages[@]/%/=$version}" --prefix
  PATH=$TOOL/bin:$PATH
  export CARGO_TARGET_DIR=$CACHE/cross-target "CARGO_TARGET_$(uname -m | tr '[:lower:]' '[:upper:]')_UNKNOWN_LINUX_GNU_LINKER=cc"
}

# pip_tool SPEC...: PyPI packages in one virtual environment, whose programs and python are put on PATH.
pip_tool() {
  cached "pip-$*" make_venv "$@"
  PATH=$TOOL/bin:$PATH
}

make_venv() {
  local folder=${*: -1}
  python3 -m venv "$folder" && "$folder/bin/pip" install --quiet "${@:1:$#-1}"
}

# npm_tool SPEC: an npm package in $TOOL/node_modules, whose programs are put on PATH.
npm_tool() {
  cached "npm-$1" npm install --no-audit --no-fund "$1" --prefix
  PATH=$TOOL/node_modules/.bin:$PATH
}

# What drives and checks the board's page, and lints its script. Leaves the packages' folder in WEB_MODULES.
web_tools() {
  # Playwright 1.66 sends emulation.setMediaFeaturesOverride, which Firefox 153 does not know.
  local packages=(playwright-core@1.63.0 axe-core@4.14.1 typescript@7.1.2 @types/node@20 @biomejs/biome@2.6.12)
  cached "npm-${packages[*]}" npm install --no-audit --no-fund "${packages[@]}" --prefix
  WEB_MODULES=$TOOL/node_modules
  PATH=$WEB_MODULES/.bin:$PATH
}

# apt_tool PACKAGE [PROGRAM]: a Debian package, unless its program is there already.
apt_tool() {
  command -v "${2:-$1}" >/dev/null && return
  local as_root=(env DEBIAN_FRONTEND=noninteractive)
  [ "$(id -u)" = 0 ] || as_root=(sudo "${as_root[@]}")
  alone apt retry "${as_root[@]}" apt-get update -qq
  alone apt retry "${as_root[@]}" apt-get install -qq --yes --no-install-recommends "$1" >/dev/null
}

# For a script that builds or cleans in cargo's target folder: it is the only one there until it ends.
own_target() {
  exec 9>"$CACHE/target.lock"
  flock 9
}

use_backlock() {
  if [ -z "${BACKLOCK:-}" ]; then
    (cd "$ROOT" && cargo build --quiet --locked)
    BACKLOCK=${CARGO_TARGET_DIR:-$ROOT/target}/debug/backlock
  fi
  export BACKLOCK
  PATH=$(dirname "$BACKLOCK"):$PATH
}

# shellcheck disable=SC2034
FIRST_RELEASE=7e3d85f366f619286dda64039319a3bc18adaec3 SECOND_RELEASE=0c752bbadea6d324acd566fc917d7cb36eabaffd

# old_release COMMIT debug|release: that build of an earlier release, as $TOOL/backlock.
old_release() {
  [ -e "$CACHE/backlock-$1-$2/.complete" ] || git -C "$ROOT" cat-file -e "$1" 2>/dev/null ||
    fail "this clone lacks commit $1, the release to compare with. Run: git fetch --unshallow"
  cached "backlock-$1-$2" build_release "$1" "$2"
}

# Only the program is kept. The build starts from a copy of the checkout's, which has most of its dependencies.
build_release() {
  local seed=${CARGO_TARGET_DIR:-$ROOT/target}/$2 profile=(--profile "${2/debug/dev}")
  mkdir -p "$3/build/target/$2" &&
    git -C "$ROOT" archive "$1" | tar -x -C "$3/build" || return
  cp -a "$seed"/{.fingerprint,build,deps} "$3/build/target/$2/" || true
  (
    cd "$3/build" && cargo clean --quiet --locked "${profile[@]}" --target-dir target --package backlock &&
      CARGO_INCREMENTAL=0 cargo build --quiet --locked "${profile[@]}" --target-dir target
  ) && mv "$3/build/target/$2/backlock" "$3/" && rm -rf "$3/build"
}

sandbox() {
  SANDBOX=$(mktemp -d)
  trap 'rm -rf "$SANDBOX"' EXIT
  export HOME=$SANDBOX/home GIT_CONFIG_NOSYSTEM=1 GIT_EDITOR=true NO_COLOR=1
  unset XDG_CONFIG_HOME XDG_CACHE_HOME GIT_DIR GIT_WORK_TREE GIT_INDEX_FILE GIT_CONFIG_GLOBAL
  mkdir "$HOME"
  git config --global user.name Tester
  git config --global user.email tester@example.org
  git config --global init.defaultBranch main
  cd "$SANDBOX"
}

# expect STATUS TEXT COMMAND...: the command ends with that status and says that text. Leaves all it said in SAID.
expect() {
  local status=0
  SAID=$("${@:3}" 2>&1) || status=$?
  [[ $status == "$1" && $SAID == *"$2"* ]] || fail "expected status $1 and '$2' from ${*:3}, got $status: $SAID"
}

# shop FOLDER: a repository with the demo's backlog and one file of code.
shop() {
  git init -q "$1"
  mkdir "$1/src"
  cp "$ROOT/demo/shop.md" "$1/BACKLOG.md"
  echo v1 >"$1/src/app.txt"
  git -C "$1" add -A
  git -C "$1" commit -qm Start
}

# Types a lock on the shop's first item and changes code, which no hook lets through as one commit.
bundle() {
  sed -i "0,/^| Lock | — |/s//| Lock | ann-laptop@$(date -u -d '1 hour' +%FT%RZ) |/" BACKLOG.md
  echo bundled >>src/app.txt
}
