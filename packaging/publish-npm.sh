#!/usr/bin/env bash
# Publishes a release's npm packages from a folder, and stops at the first failure. Run again, it goes on from there.
# The package that users name goes last, since npm would install it without a platform's package that is missing.
set -euo pipefail

cd "${1:?usage: publish-npm.sh FOLDER}"
launcher=$(echo backlock-[0-9]*.tgz)
read_manifest() { tar -xzOf "$launcher" package/package.json | node -p "const manifest = JSON.parse(fs.readFileSync(0)); $1"; }
version=$(read_manifest manifest.version)
read -ra platforms < <(read_manifest 'Object.keys(manifest.optionalDependencies).join(" ")')

# npm packs @backlock/linux-x64 as backlock-linux-x64-VERSION.tgz.
file_of() { echo "./$(tr / - <<<"${1#@}")-$version.tgz"; }

for name in "${platforms[@]}"; do
  [ -f "$(file_of "$name")" ] || { echo "$(file_of "$name") is missing, so nothing was published." >&2 && exit 1; }
done
for name in "${platforms[@]}" backlock; do
  [ -n "$(npm view "$name@$version" version 2>/dev/null)" ] || npm publish "$(file_of "$name")"
done
