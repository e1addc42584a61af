#!/usr/bin/env bash
# Installed outside the checkout, from each release file, from the crate and from a git URL, backlock runs the demo,
# which has `init` and a contested merge. The release files do so with no Rust on PATH.
# Inputs: pyproject.toml packaging install.sh .gitignore
# shellcheck source=.ci/lib.sh
. "$(dirname "$0")/../lib.sh"
export CARGO_TARGET_DIR=${CARGO_TARGET_DIR:-$ROOT/target}
pip_tool "$(grep ^maturin "$ROOT/packaging/requirements.txt")" uv==0.13.8
python=$(python3 -c 'import sys; print(sys._base_executable)')
own_target
cd "$ROOT"
rm -f "$CARGO_TARGET_DIR"/package/backlock-*.crate
cargo package --quiet --locked --allow-dirty --no-verify
git archive --output "$CARGO_TARGET_DIR/package/checkout.tar" HEAD
sandbox

kind=release
[ -z "${QUICK:-}" ] || kind=dev
step "the release files, with the $kind profile"
"$ROOT/packaging/build.py" --profile $kind --out dist
wheel=$(echo "$SANDBOX"/dist/*.whl)

# A registry of plain files with only this platform's packages, for npm to choose from.
touch server.log
python3 -u -m http.server --bind 127.0.0.1 --directory dist 0 >server.log 2>&1 9>&- &
server=$!
trap 'kill $server; rm -rf "$SANDBOX"' EXIT
until port=$(grep -m 1 -oP 'port \K\d+' server.log); do kill -0 $server && sleep 0.1 || exit; done
registry=http://127.0.0.1:$port
mkdir dist/@backlock
for package in dist/*.tgz; do
  tar -xzOf "$package" package/package.json | node -e '
    const manifest = JSON.parse(fs.readFileSync(0)), { name, version } = manifest;
    assert(!manifest.scripts);
    assert(name === "backlock" || (name.startsWith("@backlock/") && manifest.publishConfig.access === "public"));
    const versions = { [version]: { ...manifest, dist: { tarball: process.argv[1] } } };
    fs.writeFileSync("dist/" + name, JSON.stringify({ name, versions, "dist-tags": { latest: version } }));
  ' "$registry/${package#dist/}"
done

step "publishing stops at a refusal, and goes on from there"
mkdir refusing upload
cp dist/*.tgz upload/
cat >refusing/npm <<'SCRIPT'
#!/bin/sh
case $1 in
  view) grep -- "$(echo "${2#@}" | tr /@ --).tgz" published ;;
  publish) case $2 in *"$REFUSED"*) echo E403 && exit 1 ;; *) echo "$2" >>published ;; esac ;;
esac
SCRIPT
chmod +x refusing/npm
publish() { REFUSED=$1 PATH=$SANDBOX/refusing:$PATH "$ROOT/packaging/publish-npm.sh" upload; }
expect 1 "nothing was published" publish nothing
version=$(cut -d - -f 2 <<<"${wheel##*/}")
touch upload/backlock-{linux,darwin,win32}-{x64,arm64}-"$version".tgz
expect 1 E403 publish win32-x64
[ "$(grep -cE 'linux|darwin' upload/published) $(wc -l <upload/published)" = "4 4" ] || fail "it went on: $(<upload/published)"
expect 0 "" publish nothing
[ "$(sed -n '7,$p' upload/published)" = "./backlock-$version.tgz" ] || fail "not each once, in order: $(<upload/published)"

mkdir tools
for program in git node npm npx uv uvx; do ln -s "$(command -v $program)" tools/; done

# user NAME COMMAND...: runs it as somebody with an empty HOME, no Rust and only that registry.
user() (
  step "$1"
  export HOME=$SANDBOX/$1 UV_OFFLINE=1 UV_PYTHON=$python no_proxy=127.0.0.1
  unset CARGO_HOME "${!npm_config_@}" "${!NPM_CONFIG_@}"
  export npm_config_registry=$registry npm_config_audit=false npm_config_fund=false npm_config_update_notifier=false
  export npm_config_prefix=$HOME/.local npm_config_cache=$HOME/.npm UV_CACHE_DIR=$HOME/.cache/uv
  PATH=$HOME/.local/bin:$SANDBOX/tools:/usr/bin:/bin
  ! command -v cargo rustc backlock || fail "that must not be on PATH"
  mkdir "$HOME" && cd "$HOME"
  "${@:2}"
)

is_native() { [ "$(head -c 4 "$1")" = $'\177ELF' ] || fail "$1 is not the native program"; }

# The newcomer's own project, which has a remote.
git init -q project
cp "$ROOT/demo/todo.md" project/TODO.md
git -C project add -A
git -C project commit -qm Start
git clone -q --bare project project.git

from_wheel() {
  git clone -q "$SANDBOX/project.git" project && cd project
  SECONDS=0
  uv tool install "$wheel"
  backlock init
  expect 0 "acquired TODO/" backlock next --acquire
  echo "From the wheel to a locked task in three commands and $SECONDS s."
  ((SECONDS < 60)) || fail "that is a minute or more"
  git -C "$SANDBOX/project.git" grep -q export-the-orders refs/locks/backlog || fail "the remote does not have the lock"
  is_native "$(command -v backlock)"
  BACKLOCK=backlock "$ROOT/demo/run"
}
user wheel from_wheel

from_npm() {
  npm install --prefix bare --omit=optional backlock
  expect 2 "is not installed" bare/node_modules/.bin/backlock --version
  npm install --global backlock
  expect 2 "not in a git repository" backlock status
  is_native "$(command -v backlock)"
  BACKLOCK=backlock "$ROOT/demo/run"
  npm install --global backlock
  npm uninstall --global backlock
  [ -z "$(ls -A .local/bin)" ] || fail "npm could not remove the command"
}
user npm from_npm

from_archive() {
  "$ROOT/install.sh" --archive "$SANDBOX"/dist/*.tar.gz
  BACKLOCK=backlock "$ROOT/demo/run"
}
user archive from_archive

# from_cache COMMAND...: the hooks and the driver outlive the cache that the command ran backlock from.
from_cache() {
  export GIT_CONFIG_GLOBAL=$SANDBOX/home/.gitconfig
  shop shop && cd shop
  "$@" init --branch
  is_native "$(sed -n "s/^ *backlock_bin='\?\(\/[^']*\).*/\1/p" .git/hooks/pre-commit)"
  git add -A && git commit -qm "Set up backlock"
  rm -rf ../.npm ../.cache
  expect 0 "which it resolved" .git/backlock/bin/backlock doctor
  bundle && expect 1 bundled-lock git commit -am Bundle
}
user uvx from_cache uvx --from "$wheel" backlock
user npx from_cache npx --yes backlock

# The dependencies are shared with the checkout's build. backlock itself must not be, in either direction: cargo takes
# a copy with older files for the package that it has already built.
forget_backlock() { cargo clean --quiet --manifest-path "$ROOT/Cargo.toml" --package backlock; }

# from_source NAME SOURCE...: installs from the source, which is then taken away.
from_source() {
  step "installed from $1"
  forget_backlock
  cargo install --quiet --locked --debug --root "$SANDBOX/$1" "${@:2}"
  forget_backlock
  rm -rf source
  BACKLOCK=$SANDBOX/$1/bin/backlock "$ROOT/demo/run"
}

mkdir source
tar -xzf "$CARGO_TARGET_DIR"/package/backlock-*.crate --strip-components=1 -C source
from_source package --path source

# A repository of its own, since the checkout may be shallow.
git init -q source
tar -xf "$CARGO_TARGET_DIR/package/checkout.tar" -C source
git -C source add -A
git -C source commit -qm Source
from_source git --git "file://$SANDBOX/source" backlock
