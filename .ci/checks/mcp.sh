#!/usr/bin/env bash
# The official Python client drives two MCP sessions that compete for an item and a path.
# shellcheck source=.ci/lib.sh
. "$(dirname "$0")/../lib.sh"
pip_tool "$MCP_CLIENT"
use_backlock
sandbox

shop start
printf '%s\n' 'protocol = "shared-ref"' '[claims]' 'offline-after = "20s"' >start/.backlock.toml
git -C start add -A
git -C start commit -qm "Share one lock ref"
git clone -q --bare start remote.git
git clone -q remote.git ann
git clone -q remote.git bob

python "$ROOT/.ci/checks/mcp_sessions.py"
