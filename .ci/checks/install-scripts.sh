#!/usr/bin/env bash
# install.sh and install.ps1, for real: each builds the release binary and leaves a clone that works.
# Inputs: install.sh install.ps1 Cargo.toml Cargo.lock demo/shop.md src/cli/setup.rs
# shellcheck source=.ci/lib.sh
. "$(dirname "$0")/../lib.sh"
conda_env powershell
pwsh=$TOOL/bin/pwsh
export DOTNET_SYSTEM_GLOBALIZATION_INVARIANT=1
export POWERSHELL_TELEMETRY_OPTOUT=1 POWERSHELL_UPDATECHECK=Off
own_target
sandbox

without_cargo=$SANDBOX/without-cargo
mkdir "$without_cargo"
for program in git dirname; do ln -s "$(command -v $program)" "$without_cargo/"; done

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
