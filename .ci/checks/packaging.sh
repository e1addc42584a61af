#!/usr/bin/env bash
# Installed outside the checkout, from the package and from a git URL, backlock runs the demo's lock race.
# Inputs: Cargo.toml Cargo.lock .gitignore demo hooks templates src/main.rs src/lib.rs src/install
# shellcheck source=.ci/lib.sh
. "$(dirname "$0")/../lib.sh"
export CARGO_TARGET_DIR=${CARGO_TARGET_DIR:-$ROOT/target}
own_target
cd "$ROOT"
rm -f "$CARGO_TARGET_DIR"/package/backlock-*.crate
cargo package --quiet --locked --allow-dirty --no-verify
git archive --output "$CARGO_TARGET_DIR/package/checkout.tar" HEAD
sandbox

# The dependencies are shared with the checkout's build. backlock itself must not be, in either direction: cargo takes
# a copy with older files for the package that it has already built.
forget_backlock() { cargo clean --quiet --manifest-path "$ROOT/Cargo.toml" --package backlock; }

# races NAME SOURCE...: installs from the source, which is then taken away.
races() {
  step "installed from $1"
  forget_backlock
  cargo install --quiet --locked --debug --root "$SANDBOX/$1" "${@:2}"
  forget_backlock
  rm -rf source
  BACKLOCK=$SANDBOX/$1/bin/backlock "$ROOT/demo/run"
}

mkdir source
tar -xzf "$CARGO_TARGET_DIR"/package/backlock-*.crate --strip-components=1 -C source
races package --path source

# A repository of its own, since the checkout may be shallow.
git init -q source
tar -xf "$CARGO_TARGET_DIR/package/checkout.tar" -C source
git -C source add -A
git -C source commit -qm Source
races git --git "file://$SANDBOX/source" backlock
