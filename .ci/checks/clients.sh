#!/usr/bin/env bash
# The makers' own agent clients run on what `install --agents` wrote, with no login: a scripted model asks each of them
# to lock an item, and to write a file under someone else's claim. Arguments name the clients to try.
# Claude Code and Codex also finish a chain of items, with the scripts that docs/fleet.md gives.
# Inputs: .ci/checks/scripted_model.py docs/fleet.md
# shellcheck source=.ci/lib.sh
. "$(dirname "$0")/../lib.sh"
[ $# != 0 ] || set -- claude codex gemini copilot opencode
for package in @anthropic-ai/claude-code@2.1.358 @openai/codex@0.177.3 @google/gemini-cli@0.72.0 \
  @github/copilot@1.0.102 opencode-ai@1.19.5; do
  npm_tool "$package"
done
# The plugin's types, and what checks them.
types=(@opencode-ai/plugin@1.19.3 typescript@7.1.2 @types/node@20 @biomejs/biome@2.6.12)
cached "npm-${types[*]}" npm install --no-audit --no-fund "${types[@]}" --prefix
modules=$TOOL/node_modules
conda_env powershell
pwsh=$TOOL/bin/pwsh
without_backlock=$(tr : '\n' <<<"$PATH" | while read -r each; do [ -e "$each/backlock" ] || printf '%s:' "$each"; done)
use_backlock
sandbox

step "the OpenCode plugin's source"
cp "$ROOT/hooks/opencode-plugin.js" plugin.mjs
ln -s "$modules" node_modules
node_modules/.bin/biome ci --error-on-warnings --indent-style=space --line-width=120 plugin.mjs
node_modules/.bin/tsc --noEmit --checkJs --strict --target es2024 --module nodenext --types node --skipLibCheck plugin.mjs
rm node_modules

python3 "$ROOT/.ci/checks/scripted_model.py" "$SANDBOX" 2>model.log &
model=$!
trap 'kill $model; rm -rf "$SANDBOX"' EXIT
until [ -s port ]; do kill -0 $model && sleep 0.1; done
url=http://127.0.0.1:$(<port)

# The clients start this backlock, which notes the variables that a server was given.
mkdir bin
cat >bin/backlock <<EOF
#!/bin/sh
[ "\$1" != mcp ] || echo "\$SSH_AUTH_SOCK \$BACKLOCK_HOLDER" >"$SANDBOX/server-got"
exec "$BACKLOCK" "\$@"
EOF
chmod +x bin/backlock
with_backlock=$SANDBOX/bin:${without_backlock%:}

# sealed [NAME=VALUE...] COMMAND...: with no variable of the caller's, and no way to any host but the model.
sealed() {
  timeout 300 env -i PATH="$path" HOME="$HOME" GIT_CONFIG_NOSYSTEM=1 NO_COLOR=1 CI=1 \
    SSH_AUTH_SOCK="$SANDBOX/no-agent" BACKLOCK_HOLDER=ann-laptop \
    HTTP_PROXY="$url" HTTPS_PROXY="$url" NO_PROXY=127.0.0.1 "$@" </dev/null
}

# With tool search on, the model would have to ask for each MCP tool by name first.
for_claude() {
  sealed ANTHROPIC_BASE_URL="$url" ANTHROPIC_API_KEY=none CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1 ENABLE_TOOL_SEARCH=false "$@"
}

run_claude() { for_claude claude --print --allowedTools mcp__backlock --permission-mode acceptEdits "Write the file."; }

for_codex() {
  mkdir -p "$HOME/.codex"
  cat >"$HOME/.codex/config.toml" <<EOF
model_provider = "scripted"
check_for_update_on_startup = false
analytics.enabled = false
model_providers.scripted = { name = "scripted", base_url = "$url/v1", wire_api = "responses" }
projects."$PWD".trust_level = "trusted"
EOF
  sealed "$@"
}

# The flag stands for the user's review in `/hooks`.
run_codex() { for_codex codex exec --dangerously-bypass-hook-trust --sandbox workspace-write "Write the file."; }

run_gemini() {
  mkdir -p "$HOME/.gemini"
  echo "{\"$PWD\": \"TRUST_FOLDER\"}" >"$HOME/.gemini/trustedFolders.json"
  echo '{"security": {"auth": {"selectedType": "gemini-api-key"}}, "privacy": {"usageStatisticsEnabled": false},
    "general": {"enableAutoUpdate": false, "enableAutoUpdateNotification": false}}' >"$HOME/.gemini/settings.json"
  sealed GOOGLE_GEMINI_BASE_URL="$url" GEMINI_API_KEY=none \
    gemini --model gemini-2.5-pro --approval-mode auto_edit --allowed-mcp-server-names backlock --prompt "Write the file."
}

run_copilot() {
  sealed COPILOT_OFFLINE=true COPILOT_ALLOW_ALL=true COPILOT_MODEL=claude-sonnet-4 \
    COPILOT_PROVIDER_TYPE=anthropic COPILOT_PROVIDER_BASE_URL="$url" COPILOT_PROVIDER_API_KEY=none \
    copilot --prompt "Write the file."
}

run_opencode() {
  local provider="{\"options\": {\"baseURL\": \"$url/v1\", \"apiKey\": \"none\"}, \"models\": {\"scripted\": {}}}"
  sealed OPENCODE_DISABLE_AUTOUPDATE=1 OPENCODE_DISABLE_MODELS_FETCH=1 npm_config_offline=true \
    OPENCODE_CONFIG_CONTENT="{\"provider\": {\"anthropic\": $provider}}" \
    opencode run --model anthropic/scripted "Write the file."
}

# set_up CLIENTS: in a new repository, `ann`, where she holds an item and someone else has claimed src.
set_up() {
  cd "$SANDBOX"
  rm -rf ann heard server-got
  shop ann
  cd ann
  echo "Be kind." | tee CLAUDE.md >GEMINI.md
  backlock install --shared-ref --agents="$1" >/dev/null
  git add -A
  git commit -qm "Set up backlock"
  backlock --holder ann-laptop acquire BL-1 >/dev/null
  backlock --holder bob-desk claim src --intent "add paging" >/dev/null
  backlock --holder bob-desk say "Ready by noon" --to BL-1 >/dev/null
}

# turn CLIENT PATH
turn() {
  path=$2
  "run_$1" >../said 2>&1 || fail "$1 failed: $(<../said)"
}

heard() { grep -qE "$1" ../heard || fail "$client: the model did not get $2. The client said: $(<../said)"; }

for client in "$@"; do
  step "$client"
  set_up "$client"
  turn "$client" "$with_backlock"
  heard 'Sharing the backlog' "the guide"
  heard 'mcp__backlock|backlock[_-]join' "the server's tools"
  heard 'under bob-desk.{1,6}s claim' "the guard's reason"
  [ "$client" = opencode ] || heard 'ann-laptop holds BL-0001.*Ready by noon' "the recap"
  [[ $(backlock status) =~ BL-0002[^$'\n']*ann-laptop ]] || fail "$client did not lock BL-2: $(<../said)"
  [ ! -e src/new.txt ] || fail "$client wrote under a claim"
  [ "$(<../server-got)" = "$SANDBOX/no-agent ann-laptop" ] || fail "$client gave the server only: $(<../server-got)"

  step "$client, for a teammate who lacks backlock"
  set_up claude,codex,cursor,gemini,copilot,opencode
  turn "$client" "${without_backlock%:}"
  [ -e src/new.txt ] || fail "$client could not write: $(<../said)"

  [[ $client =~ ^(claude|codex)$ ]] || continue
  step "$client finishes a chain of three items, one on its second try"
  cd "$SANDBOX"
  rm -rf ann ann-* chain.git
  git init -q -b main ann
  cd ann
  printf '### BL-000%s — Step %s\n\n**Status:** ready\n**Deps:** %s\n**Lock:** —\n\n' 1 1 — 2 2 BL-0001 3 3 BL-0002 >BACKLOG.md
  git init -q --bare -b main ../chain.git
  git remote add origin "$SANDBOX/chain.git"
  backlock init >/dev/null
  git add -A
  git commit -qm "Plan"
  git push -qu origin main
  grep -B1 -A2 "^$client " "$ROOT/docs/fleet.md" >../agent.sh
  chmod +x ../agent.sh
  path=$with_backlock
  "for_$client" backlock run --next --land --test 'if grep -qs draft BL-*.txt; then echo A DRAFT IS LEFT; false; fi' \
    -- ../agent.sh >../said 2>&1 || fail "$client did not finish the chain: $(<../said)"
  grep -q 'left BL-0002: it fails the test' ../said || fail "no try failed: $(<../said)"
  git pull -q
  [ "$(cat BL-000[123].txt | tr '\n' ' ')" = "final final final " ] || fail "the work of $client did not land"
done

step "the guard's line in PowerShell"
set_up claude
line=$(grep -o 'backlock guard[^"]*' .claude/settings.json)
in_powershell() {
  PATH=$1 BACKLOCK_HOLDER=ann-laptop POWERSHELL_TELEMETRY_OPTOUT=1 POWERSHELL_UPDATECHECK=Off \
    "$pwsh" -NoProfile -Command "$line" <<<'{"tool_input": {"file_path": "src/new.txt"}}'
}
expect 0 '"permissionDecision":"deny"' in_powershell "$with_backlock"
expect 0 'not recognized' in_powershell "${without_backlock%:}"
