#!/usr/bin/env bash
# clippy on the program and its tests as Windows and macOS see them.
# Inputs: *.rs
# shellcheck source=.ci/lib.sh
. "$(dirname "$0")/../lib.sh"
cross_rust
cd "$ROOT"
cargo clippy --quiet --locked --all-targets --target x86_64-pc-windows-msvc --target aarch64-apple-darwin -- -D warnings
