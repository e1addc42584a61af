#!/usr/bin/env bash
# Gets the tools that `cargo bench` compares backlock with, and links them into target/rivals, where it looks.
# Needs micromamba and Python. The first release and two merge drivers are compiled, which takes some minutes the first time.
# shellcheck source=.ci/lib.sh
. "$(dirname "$0")/../.ci/lib.sh"

rivals=${CARGO_TARGET_DIR:-$ROOT/target}/rivals
mkdir -p "$rivals"

link() {
  ln -sf "$TOOL/bin/$1" "$rivals/$1"
  echo "$rivals/$1"
}

conda_env lefthook
link lefthook
pip_tool prek
link prek
old_release "$FIRST_RELEASE" release
ln -sf "$TOOL/backlock" "$rivals/backlock-${FIRST_RELEASE:0:7}"
for crate in weave-driver mergiraf; do
  cached "cargo-$crate" nice -n 19 cargo install --locked "$crate" --root
  link "$crate"
done
