//! What agent clients give a hook on standard input, and the answers that each of them understands. Pure.

use camino::Utf8PathBuf;
use clap::Args;
use serde_json::{Map, Value, json};

use crate::values::{Context, Error, Result};

/// Every client's, in lower case and without `_`.
const EDITING_TOOLS: [&str; 20] = [
    "applypatch",
    "create",
    "createfile",
    "delete",
    "deletefile",
    "edit",
    "editfiles",
    "editnotebook",
    "editnotebookfile",
    "inserteditintofile",
    "multiedit",
    "multireplacestringinfile",
    "notebookedit",
    "patch",
    "replace",
    "replacestringinfile",
    "strreplace",
    "strreplaceeditor",
    "write",
    "writefile",
];
/// Each holds a path, or a list of paths or of further arguments.
const PATH_KEYS: [&str; 7] =
    ["file_path", "filePath", "notebook_path", "path", "target_notebook", "files", "replacements"];
const PATCH_KEYS: [&str; 4] = ["command", "input", "patch", "patchText"];

// `cmd.exe` does not end a command at `;`, so it reads `backlock guard; exit 0` as the command `guard;` with two
// arguments. To refuse those as bad usage would be to exit 2, which blocks the edit.
#[derive(Args)]
pub struct RestOfLine {
    /// Ignored
    #[arg(hide = true, value_parser = ["exit", "0"])]
    words: Vec<String>,
}

/// The form of an answer. Claude Code and Codex reject one with members that are meant for the others.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Dialect {
    #[default]
    Claude,
    /// The command line and VS Code, which send the same input.
    Copilot,
    Cursor,
    Gemini,
}

pub struct Request(Map<String, Value>);

impl Request {
    pub fn parse(input: &str) -> Result<Self> {
        serde_json::from_slice(crate::values::text::without_bom(input.as_bytes()))
            .map(Request)
            .context("read the hook's input")
    }

    /// By the input, not by the file that names the hook: Cursor and Copilot also run Claude Code's hooks.
    pub fn dialect(&self) -> Dialect {
        let has = |key: &str| self.0.contains_key(key);
        match self.0.get("hook_event_name").and_then(Value::as_str) {
            Some("BeforeTool") => Dialect::Gemini,
            _ if has("workspace_roots") || has("conversation_id") => Dialect::Cursor,
            _ if has("timestamp") || has("toolName") => Dialect::Copilot,
            _ => Dialect::Claude,
        }
    }

    /// The folder that the agent works in. Empty if the input names none.
    pub fn folder(&self) -> Utf8PathBuf {
        let named = [self.0.get("cwd"), self.0.get("workspace_roots").and_then(|roots| roots.get(0))];
        let mut folders = named.into_iter().flatten().filter_map(Value::as_str).map(Utf8PathBuf::from);
        folders.find(|folder| folder.is_absolute()).unwrap_or_default()
    }

    /// The files that the tool is about to change, as it names them. None for a tool that does not edit.
    pub fn edited_files(&self) -> Result<Vec<String>> {
        let either = |one: &str, other: &str| self.0.get(one).or(self.0.get(other));
        let tool = either("tool_name", "toolName").and_then(Value::as_str);
        if tool.is_some_and(|tool| !EDITING_TOOLS.contains(&tool.to_lowercase().replace('_', "").as_str())) {
            return Ok(Vec::new());
        }
        let arguments = match either("tool_input", "toolArgs") {
            Some(Value::String(text)) => &serde_json::from_str(text).unwrap_or_else(|_| json!({ "patch": text })),
            other => other.unwrap_or(&Value::Null),
        };
        // Copilot's `str_replace_editor` also reads.
        if arguments["command"] == "view" {
            return Ok(Vec::new());
        }
        let patches = PATCH_KEYS.iter().filter_map(|key| arguments[key].as_str());
        let files: Vec<String> = named_in(arguments).into_iter().chain(patches.flat_map(patched_by)).collect();
        if files.is_empty() { Err(Error::input("the input names no file")) } else { Ok(files) }
    }
}

fn named_in(value: &Value) -> Vec<String> {
    match value {
        Value::String(path) if !path.is_empty() => vec![path.clone()],
        Value::Array(list) => list.iter().flat_map(named_in).collect(),
        Value::Object(members) => PATH_KEYS.iter().filter_map(|key| members.get(*key)).flat_map(named_in).collect(),
        _ => Vec::new(),
    }
}

/// The files in the headers of a patch. Within an update, an indented header is a line of the file.
fn patched_by(patch: &str) -> Vec<String> {
    let (mut files, mut is_in_update) = (Vec::new(), false);
    for line in patch.lines() {
        let line = if is_in_update { line } else { line.trim_start() };
        if let Some((action @ ("Add File" | "Delete File" | "Update File" | "Move to"), file)) =
            line.strip_prefix("*** ").and_then(|header| header.split_once(':'))
        {
            files.push(file.trim().to_owned());
            is_in_update = matches!(action, "Update File" | "Move to");
        }
    }
    files
}

impl Dialect {
    pub fn denial(self, reason: &str) -> Value {
        let nested =
            json!({ "hookEventName": "PreToolUse", "permissionDecision": "deny", "permissionDecisionReason": reason });
        match self {
            Dialect::Claude => json!({ "hookSpecificOutput": nested }),
            Dialect::Copilot => {
                json!({ "permissionDecision": "deny", "permissionDecisionReason": reason, "hookSpecificOutput": nested })
            }
            Dialect::Cursor => json!({ "permission": "deny", "user_message": reason, "agent_message": reason }),
            Dialect::Gemini => json!({ "decision": "deny", "reason": reason }),
        }
    }

    /// The answer that lets an edit through, perhaps with a warning for the user. Cursor's schema has no way to give no
    /// opinion, and some of its versions block an edit on silence. The others then go by their usual permissions.
    pub fn consent(self, warning: Option<&str>) -> Option<Value> {
        match self {
            Dialect::Cursor => Some(json!({ "permission": "allow" })),
            _ => warning.map(|text| json!({ "systemMessage": text })),
        }
    }

    /// Words for an agent that is starting.
    pub fn context(self, text: &str) -> Value {
        let nested = json!({ "hookEventName": "SessionStart", "additionalContext": text });
        match self {
            Dialect::Claude | Dialect::Gemini => json!({ "hookSpecificOutput": nested }),
            Dialect::Copilot => json!({ "additionalContext": text, "hookSpecificOutput": nested }),
            Dialect::Cursor => json!({ "additional_context": text }),
        }
    }
}
