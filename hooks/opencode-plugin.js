// >>> backlock v1. `backlock install --agents` rewrites this block.
import { spawnSync } from "node:child_process";

const EDITING_TOOLS = ["edit", "multiedit", "write", "patch", "apply_patch"];

/**
 * Refuses an edit under someone else's claim. Where backlock is missing, it does nothing.
 * @type {import("@opencode-ai/plugin").Plugin}
 */
export const BacklockGuard = async ({ directory }) => ({
  "tool.execute.before": async ({ tool }, { args }) => {
    if (!EDITING_TOOLS.includes(tool)) return;
    const input = JSON.stringify({ cwd: directory, tool_name: tool, tool_input: args });
    const guard = spawnSync("backlock", ["guard"], { cwd: directory, input, encoding: "utf8", timeout: 30_000 });
    if (guard.status === 2) throw new Error(guard.stderr);
  },
});
// <<< backlock
