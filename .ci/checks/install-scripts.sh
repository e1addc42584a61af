#!/usr/bin/env bash
# install.sh and install.ps1, for real: each builds the release binary or takes an archive, and leaves a clone that works.
# Inputs: install.sh install.ps1
# shellcheck source=.ci/lib.sh
. "$(dirname "$0")/../lib.sh"
conda_env powershell
pwsh=$TOOL/bin/pwsh
export DOTNET_SYSTEM_GLOBALIZATION_INVARIANT=1
export POWERSHELL_TELEMETRY_OPTOUT=1 POWERSHELL_UPDATECHECK=Off
own_target
use_backlock
# An installed program must not pass for the new one.
PATH=${PATH#*:}
sandbox

# release NAME PROGRAM: an archive as packaging/build.py makes it, and its checksum.
release() {
  install -D "$2" "releases/$1/backlock"
  (cd releases && tar -cf - "$1" | gzip -1 >"$1.tar.gz" && sha256sum "$1.tar.gz" >"$1.tar.gz.sha256")
}
release good "$BACKLOCK"
release foreign "$(type -P false)"
cp releases/foreign.tar.gz releases/unsummed.tar.gz
cp releases/foreign.tar.gz releases/changed.tar.gz
cp releases/good.tar.gz.sha256 releases/changed.tar.gz.sha256
touch server.log
python3 -u -m http.server --bind 127.0.0.1 --directory releases 0 >server.log 2>&1 9>&- &
server=$!
trap 'kill $server; rm -rf "$SANDBOX"' EXIT
until port=$(grep -m 1 -oP 'port \K\d+' server.log); do kill -0 $server && sleep 0.1 || exit; done
export no_proxy=127.0.0.1

without_cargo=$SANDBOX/without-cargo
mkdir "$without_cargo"
for program in git dirname mkdir mktemp cp mv rm cut sha256sum tar gzip curl sed uname; do ln -s "$(command -v $program)" "$without_cargo/"; done

# The optimised build takes minutes, and the scripts do the same with a debug one, whose dependencies are built already.
if [ -n "${QUICK:-}" ]; then
  echo "With a debug build. --all makes the release build."
  mkdir debug-cargo
  printf '#!/usr/bin/env bash\nexec %q "$@" --debug\n' "$(command -v cargo)" >debug-cargo/cargo
  chmod +x debug-cargo/cargo
  PATH=$SANDBOX/debug-cargo:$PATH
fi

with_sh() { "$ROOT/install.sh" --bin-dir "$@"; }
with_pwsh() { "$pwsh" -NoProfile -File "$ROOT/install.ps1" -BinDir "$@"; }

# from_archive INSTALLER OPTION
from_archive() {
  step "$1, from an archive"
  mkdir "$SANDBOX/$1-archive" && cd "$SANDBOX/$1-archive"
  local bin="it's [my] \$bin" running
  shop shop
  PATH=$without_cargo expect 0 "pre-commit hook" "$1" "$bin" "$2" ../releases/good.tar.gz shop
  (cd shop && bundle && expect 1 bundled-lock git commit -am Bundle)

  expect 2 "does not match its checksum" "$1" "$bin" "$2" ../releases/changed.tar.gz
  expect 2 "must be beside the archive" "$1" "$bin" "$2" ../releases/unsummed.tar.gz
  expect 2 "no backlock that runs here" "$1" "$bin" "$2" ../releases/foreign.tar.gz
  expect 2 "cannot read" "$1" "$bin" "$2" "http://127.0.0.1:$port/missing.tar.gz"
  cmp "$BACKLOCK" "$bin/backlock" || fail "a refused archive replaced the program"

  exec 7> >(cd shop && exec "../$bin/backlock" mcp >/dev/null)
  running=$!
  until [ "/proc/$running/exe" -ef "$bin/backlock" ]; do kill -0 $running && sleep 0.1 || exit; done
  expect 0 Installed "$1" "$bin" "$2" "http://127.0.0.1:$port/good.tar.gz"
  [[ -e /proc/$running/exe && ! /proc/$running/exe -ef $bin/backlock ]] || fail "the running program was not replaced"
  exec 7>&-
  [ "$(ls -A "$bin")" = backlock ] || fail "the folder holds more than the program"
}
from_archive with_sh --archive
from_archive with_pwsh -Archive

step "install.sh, as people type it"
cp ../releases/good.tar.gz ~/
sha256sum <~/good.tar.gz | tr a-f A-F >~/good.tar.gz.sha256
expect 0 "Installed $HOME/backlock" "$ROOT/install.sh" --bin-dir=~ --archive=~/good.tar.gz
expect 2 install.ps1 "$ROOT/install.sh" --archive backlock.zip

for installer in with_sh with_pwsh; do
  step "$installer"
  mkdir "$SANDBOX/$installer" && cd "$SANDBOX/$installer"
  bin="it's [my] \$bin"
  shop "my [shop]"

  PATH=$without_cargo expect 2 "rustup.rs" $installer "$bin" "my [shop]"
  expect 2 "is not a git repository" $installer "$bin" nowhere
  expect 2 "Choose another folder" $installer "my [shop]/src/app.txt/bin" "my [shop]"
  [ ! -e "$bin" ] || fail "a refused run left something behind"

  expect 0 "is not on PATH" $installer "$bin" "my [shop]" --shared-ref=locks
  advice=$(tail -n 1 <<<"$SAID")
  [ "$(ls -A "$bin")" = backlock ] || fail "the folder holds more than the program"
  grep -q refs/heads/locks "my [shop]/.backlock.toml" || fail "the option did not reach backlock"
  (cd "my [shop]" && expect 0 "exclusive" "../$bin/backlock" doctor)
  (cd "my [shop]" && bundle && expect 1 bundled-lock git commit -am Bundle)

  if [ $installer = with_sh ]; then shell=(sh -c); else shell=("$pwsh" -NoProfile -Command); fi
  expect 0 "backlock " "${shell[@]}" "$advice; backlock --version"

  PATH=$PWD/$bin:$PATH expect 0 "nothing changed" $installer "$bin" "my [shop]"
  [[ $SAID != *"not on PATH"* ]] || fail "the folder is on PATH, and yet: $SAID"
  expect 0 "Next, run" $installer "$bin"
  expect 2 "bare repository" $installer "$bin" "my [shop]" --server
done
