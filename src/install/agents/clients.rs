//! Each client's files, and what goes into them.

use camino::Utf8Path;
use clap::ValueEnum;
use derive_more::Display;
use jsonc_parser::cst::CstInputValue;
use jsonc_parser::json;

use super::entry::Registration;
use super::hook::Hook;
use super::{contents, guide};
use crate::git::Repo;
use crate::store::identity;
use crate::values::Result;

/// Longer than the ten minutes that a tool may be asked to wait.
const TOOL_SECONDS: u32 = 660;

#[derive(Clone, Copy, Debug, Display, PartialEq, Eq, ValueEnum)]
#[display(rename_all = "lowercase")]
pub enum Client {
    Claude,
    Codex,
    Cursor,
    Gemini,
    #[value(alias = "vscode")]
    Copilot,
    Opencode,
}

impl Client {
    /// Whether a working tree has this client's files. A name that ends in `/` must be a folder.
    pub fn is_used_in(self, top: &Utf8Path) -> bool {
        let signs: &[&str] = match self {
            Client::Claude => &[".claude/", "CLAUDE.md"],
            Client::Codex => &[".codex/"],
            Client::Cursor => &[".cursor/", ".cursorrules"],
            Client::Gemini => &[".gemini/", "GEMINI.md"],
            Client::Copilot => &[
                ".github/agents/",
                ".github/copilot/",
                ".github/copilot-instructions.md",
                ".github/hooks/",
                ".github/instructions/",
                ".github/mcp.json",
                ".vscode/mcp.json",
            ],
            Client::Opencode => &[".opencode/", "opencode.json", "opencode.jsonc"],
        };
        signs.iter().any(|sign| if sign.ends_with('/') { top.join(sign).is_dir() } else { top.join(sign).exists() })
    }

    /// What each user must do before the client heeds a repository's files.
    pub fn consent(self) -> Option<&'static str> {
        match self {
            Client::Claude | Client::Cursor => Some("approve the server"),
            Client::Codex => Some("trust the project, and its hooks with `/hooks`"),
            Client::Gemini | Client::Copilot => Some("trust the folder"),
            Client::Opencode => None,
        }
    }

    /// The guard comes first.
    pub fn entries(self, repo: &Repo) -> Result<Vec<Registration>> {
        let stdio = || json!({ "type": "stdio", "command": "backlock", "args": ["mcp"] });
        let mut entries = match self {
            Client::Claude => vec![
                grouped_guard(".claude/settings.json", "PreToolUse", "Edit|Write|MultiEdit|NotebookEdit"),
                grouped_recap(".claude/settings.json"),
                Registration::server(".mcp.json", "mcpServers", stdio()),
            ],
            Client::Codex => vec![
                grouped_guard(".codex/hooks.json", "PreToolUse", "apply_patch"),
                grouped_recap(".codex/hooks.json"),
                Registration::toml_server(".codex/config.toml", codex_server()),
            ],
            Client::Cursor => vec![
                flat_guard(".cursor/hooks.json", "preToolUse", "Write|Delete|StrReplace|ApplyPatch|EditNotebook"),
                flat_recap(".cursor/hooks.json", "sessionStart"),
                // Cursor does not say in which folder it starts a server.
                Registration::server(
                    ".cursor/mcp.json",
                    "mcpServers",
                    json!({ "type": "stdio", "command": "backlock", "args": ["mcp", "--repo", "${workspaceFolder}"] }),
                ),
            ],
            Client::Gemini => vec![
                grouped_guard(GEMINI_SETTINGS, "BeforeTool", "^(write_file|replace)$"),
                grouped_recap(GEMINI_SETTINGS),
                // Gemini withholds every variable with AUTH in its name, unless it is listed.
                Registration::server(
                    GEMINI_SETTINGS,
                    "mcpServers",
                    json!({ "command": "backlock", "args": ["mcp"], "env": { "SSH_AUTH_SOCK": "$SSH_AUTH_SOCK" } }),
                ),
            ],
            Client::Copilot => vec![
                flat_guard(".github/hooks/backlock.json", "PreToolUse", "Edit|Write"),
                flat_recap(".github/hooks/backlock.json", "SessionStart"),
                Registration::server(".mcp.json", "mcpServers", stdio()),
                Registration::server(
                    ".vscode/mcp.json",
                    "servers",
                    json!({ "type": "stdio", "command": "backlock", "args": ["mcp"], "cwd": "${workspaceFolder}" }),
                ),
            ],
            Client::Opencode => {
                let timeout = TOOL_SECONDS * 1000;
                let file = if repo.top()?.join("opencode.jsonc").exists() { "opencode.jsonc" } else { "opencode.json" };
                let server = json!({ "type": "local", "command": ["backlock", "mcp"], "timeout": timeout });
                vec![Registration::plugin(".opencode/plugins/backlock.js"), Registration::server(file, "mcp", server)]
            }
        };
        let guides = guide::blocks(repo, &self.instruction_files(repo)?);
        entries.extend(guides.into_iter().map(|(file, block)| Registration::guide(&file, block)));
        Ok(entries)
    }

    /// The files from which the client takes its instructions in this working tree, if not from `AGENTS.md`.
    fn instruction_files(self, repo: &Repo) -> Result<Vec<String>> {
        let top = repo.top()?;
        let present = |names: &[&str]| -> Vec<String> {
            names.iter().filter(|name| top.join(name).is_file()).map(|name| (*name).to_owned()).collect()
        };
        Ok(match self {
            Client::Claude => present(&["CLAUDE.md", ".claude/CLAUDE.md"]),
            Client::Codex => present(&["AGENTS.override.md"]),
            Client::Gemini => {
                let named = super::json::strings_at(&contents(repo, GEMINI_SETTINGS), "context", "fileName");
                if named.is_empty() { vec!["GEMINI.md".to_owned()] } else { named }
            }
            Client::Cursor | Client::Copilot | Client::Opencode => Vec::new(),
        })
    }
}

const GEMINI_SETTINGS: &str = ".gemini/settings.json";

/// Codex gives a server only a few variables, and those that are listed.
fn codex_server() -> String {
    let (holder, item) = (identity::VARIABLE, identity::ITEM_VARIABLE);
    format!(
        r#"command = "backlock"
args = ["mcp"]
env_vars = ["SSH_AUTH_SOCK", "GIT_SSH_COMMAND", "{holder}", "{item}"]
tool_timeout_sec = {TOOL_SECONDS}
"#
    )
}

fn handler(hook: Hook) -> CstInputValue {
    json!({ "type": "command", "command": (hook.line()) })
}

fn grouped_guard(file: &str, event: &'static str, tools: &str) -> Registration {
    Registration::hook(file, Hook::Guard, event, json!({ "matcher": tools, "hooks": [(handler(Hook::Guard))] }))
}

fn grouped_recap(file: &str) -> Registration {
    Registration::hook(file, Hook::Recap, "SessionStart", json!({ "hooks": [(handler(Hook::Recap))] }))
}

fn flat_guard(file: &str, event: &'static str, tools: &str) -> Registration {
    let value = json!({ "type": "command", "command": (Hook::Guard.line()), "matcher": tools });
    Registration::hook(file, Hook::Guard, event, value).versioned()
}

fn flat_recap(file: &str, event: &'static str) -> Registration {
    Registration::hook(file, Hook::Recap, event, handler(Hook::Recap)).versioned()
}
