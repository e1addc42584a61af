#!/usr/bin/env bash
# The official Python client drives the MCP server: a whole job with a restart, subagents, a race, roots and a kill.
# Inputs: .ci/checks/mcp_sessions.py
# shellcheck source=.ci/lib.sh
. "$(dirname "$0")/../lib.sh"
pip_tool "$MCP_CLIENT"
use_backlock
sandbox

shop start
printf '%s\n' 'protocol = "shared-ref"' '[claims]' 'offline-after = "20s"' >start/.backlock.toml
git -C start add -A
git -C start commit -qm "Share one lock ref"

python "$ROOT/.ci/checks/mcp_sessions.py"
