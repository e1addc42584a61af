//! Each client's files, and what goes into them.

use camino::Utf8Path;
use clap::ValueEnum;
use derive_more::Display;
use jsonc_parser::json;

use super::entry::{Kind, Registration};
use super::guide;
use super::json::{Hook, strings_at};
use crate::git::Repo;
use crate::install::edit::contents;
use crate::store::identity;

const GEMINI_SETTINGS: &str = ".gemini/settings.json";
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
    pub fn entries(self, repo: &Repo, top: &Utf8Path) -> Vec<Registration> {
        let entry = |file: &str, kind| Registration { file: file.into(), kind };
        let own = self.hooks().into_iter().chain(self.servers(top)).map(|(file, kind)| entry(file, kind));
        let guides = guide::blocks(repo, &self.instruction_files(repo, top));
        own.chain(guides.into_iter().map(|(file, block)| entry(&file, Kind::Guide { block }))).collect()
    }

    fn hooks(self) -> Vec<(&'static str, Kind)> {
        let (file, before_tool, tools) = match self {
            Client::Claude => (".claude/settings.json", "PreToolUse", "Edit|Write|MultiEdit|NotebookEdit"),
            Client::Codex => (".codex/hooks.json", "PreToolUse", "apply_patch"),
            Client::Cursor => (".cursor/hooks.json", "preToolUse", "Write|Delete|StrReplace|ApplyPatch|EditNotebook"),
            Client::Gemini => (GEMINI_SETTINGS, "BeforeTool", "^(write_file|replace)$"),
            Client::Copilot => (".github/hooks/backlock.json", "PreToolUse", "Edit|Write"),
            Client::Opencode => return vec![(".opencode/plugins/backlock.js", Kind::Plugin)],
        };
        let at_start = if self == Client::Cursor { "sessionStart" } else { "SessionStart" };
        let is_flat = matches!(self, Client::Cursor | Client::Copilot);
        let hook = |event, tools| (file, Kind::Hook(Hook { event, tools, is_flat }));
        vec![hook(before_tool, Some(tools)), hook(at_start, None)]
    }

    fn servers(self, top: &Utf8Path) -> Vec<(&'static str, Kind)> {
        const FOLDER: &str = "${workspaceFolder}";
        let server = |file, table, value| (file, Kind::Server { table, value });
        let usual =
            server(".mcp.json", "mcpServers", json!({ "type": "stdio", "command": "backlock", "args": ["mcp"] }));
        match self {
            Client::Claude => vec![usual],
            Client::Codex => vec![(".codex/config.toml", Kind::TomlServer { keys: codex_server() })],
            Client::Cursor => {
                // Cursor does not say in which folder it starts a server.
                let value = json!({ "type": "stdio", "command": "backlock", "args": ["mcp", "--repo", FOLDER] });
                vec![server(".cursor/mcp.json", "mcpServers", value)]
            }
            Client::Gemini => {
                // Gemini withholds every variable with AUTH in its name, unless it is listed.
                let value =
                    json!({ "command": "backlock", "args": ["mcp"], "env": { "SSH_AUTH_SOCK": "$SSH_AUTH_SOCK" } });
                vec![server(GEMINI_SETTINGS, "mcpServers", value)]
            }
            Client::Copilot => {
                let value = json!({ "type": "stdio", "command": "backlock", "args": ["mcp"], "cwd": FOLDER });
                vec![usual, server(".vscode/mcp.json", "servers", value)]
            }
            Client::Opencode => {
                let file = if top.join("opencode.jsonc").exists() { "opencode.jsonc" } else { "opencode.json" };
                let value =
                    json!({ "type": "local", "command": ["backlock", "mcp"], "timeout": (TOOL_SECONDS * 1000) });
                vec![server(file, "mcp", value)]
            }
        }
    }

    /// The files from which the client takes its instructions in this working tree, if not from `AGENTS.md`.
    fn instruction_files(self, repo: &Repo, top: &Utf8Path) -> Vec<String> {
        let usual: &[&str] = match self {
            Client::Claude => &["CLAUDE.md", ".claude/CLAUDE.md"],
            Client::Codex => &["AGENTS.override.md"],
            Client::Gemini => {
                let named = strings_at(&contents(repo, GEMINI_SETTINGS), "context", "fileName");
                return if named.is_empty() { vec!["GEMINI.md".to_owned()] } else { named };
            }
            Client::Cursor | Client::Copilot | Client::Opencode => &[],
        };
        usual.iter().filter(|name| top.join(name).is_file()).map(ToString::to_string).collect()
    }
}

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
