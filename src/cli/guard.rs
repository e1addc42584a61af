//! `guard`, which speaks Claude Code's PreToolUse protocol: one JSON object on standard input, exit 2 to block the
//! tool with standard error as the reason, and exit 0 to leave it to the usual permissions.

use camino::Utf8PathBuf;
use clap::Subcommand;
use serde::Deserialize;

use super::output::{self, BAD, CAUTION, Exit, Printer, STRONG};
use crate::error::{Context, Error, Result};
use crate::hooks;
use crate::lock::Holder;
use crate::rules::Finding;

const BLOCK: Exit = Exit(2);
const EDITING_TOOLS: [&str; 4] = ["Edit", "Write", "MultiEdit", "NotebookEdit"];

#[derive(Subcommand)]
pub enum Command {
    /// Refuse an agent's pending edit of a path that someone else has claimed
    #[command(after_help = "This is a PreToolUse hook for Claude Code; `backlock install --agents` sets it up.
It exits 2 to block the edit, and otherwise 0. It answers from the last fetch.

Example:
  echo '{\"tool_input\": {\"file_path\": \"src/api.rs\"}}' | backlock guard")]
    Guard,
}

#[derive(Deserialize)]
struct Request {
    cwd: Option<Utf8PathBuf>,
    tool_name: Option<String>,
    tool_input: ToolInput,
}

#[derive(Deserialize)]
struct ToolInput {
    file_path: Option<Utf8PathBuf>,
    notebook_path: Option<Utf8PathBuf>,
}

pub fn run(holder: Option<Holder>, printer: Printer) -> Exit {
    match judge(holder) {
        Ok(findings) => {
            printer.result(&serde_json::json!({ "findings": findings }), |_| {});
            output::aside(|out| {
                findings.iter().for_each(|finding| out.labelled(BAD, "backlock:", &finding.message));
                findings.iter().take(1).for_each(|finding| out.labelled(STRONG, "hint:", &finding.hint));
            });
            if findings.is_empty() { Exit::DONE } else { BLOCK }
        }
        Err(error) => {
            let warning = format!("backlock guard let this edit through unchecked: {error}");
            output::aside(|out| out.labelled(CAUTION, "warning:", &warning));
            // After exit 0 Claude Code shows its user this member, and not standard error.
            Printer::new(true).result(&serde_json::json!({ "systemMessage": warning }), |_| {});
            Exit::DONE
        }
    }
}

fn judge(holder: Option<Holder>) -> Result<Vec<Finding>> {
    let input = super::checking::standard_input()?;
    let Request { cwd, tool_name, tool_input } =
        serde_json::from_slice(crate::text::without_bom(input.as_bytes())).context("read the hook's input")?;
    if tool_name.is_some_and(|tool| !EDITING_TOOLS.contains(&tool.as_str())) {
        return Ok(Vec::new());
    }
    let file =
        tool_input.file_path.or(tool_input.notebook_path).ok_or_else(|| Error::input("the input names no file"))?;
    hooks::guard(&camino::absolute_utf8(cwd.unwrap_or_default().join(file)).context("find the file")?, holder)
}
