//! One thing of backlock's in a client's file, and how it is found, added and taken out.

use bstr::ByteSlice;
use camino::Utf8PathBuf;
use jsonc_parser::cst::CstInputValue;

use super::{guide, json, toml};
use crate::git::Repo;
use crate::install::edit::contents;
use crate::install::marked::Marks;
use crate::values::{Error, Result};

const PLUGIN: Marks = Marks { begin: "// >>> backlock", end: "// <<< backlock" };

pub struct Registration {
    pub file: Utf8PathBuf,
    pub kind: Kind,
}

pub enum Kind {
    Server { table: &'static str, value: CstInputValue },
    TomlServer { keys: String },
    Hook(json::Hook),
    Plugin,
    Guide { block: String },
}

impl Registration {
    pub fn is_guide(&self) -> bool {
        matches!(self.kind, Kind::Guide { .. })
    }

    pub fn is_server(&self) -> bool {
        matches!(self.kind, Kind::Server { .. } | Kind::TomlServer { .. })
    }

    pub fn part(&self) -> &'static str {
        match self.kind {
            Kind::Server { .. } | Kind::TomlServer { .. } => "MCP server",
            Kind::Hook(json::Hook { tools: None, .. }) => "start hook",
            Kind::Hook(_) | Kind::Plugin => "edit guard",
            Kind::Guide { .. } => "agents' guide",
        }
    }

    /// Whether its file has this entry in some form. One that cannot be parsed has it if it names backlock.
    pub fn is_in(&self, repo: &Repo) -> bool {
        let file = &contents(repo, &self.file);
        let found = match &self.kind {
            Kind::Server { table, .. } => json::read(file, |settings| json::has_server(settings, table)),
            Kind::TomlServer { .. } => toml::has_server(file),
            Kind::Hook(hook) => json::read(file, |settings| hook.is_in(settings)),
            Kind::Plugin => Ok(PLUGIN.find(file).is_some()),
            Kind::Guide { .. } => Ok(guide::MARKS.find(file).is_some()),
        };
        found.unwrap_or_else(|_| file.contains_str("backlock"))
    }

    /// The file with this entry as it should be. A server or a hook that the user has changed stays as it is.
    pub fn add(&self, file: &[u8]) -> Result<Vec<u8>> {
        let added = match &self.kind {
            Kind::Server { table, value } => json::edit(file, |settings| json::add_server(settings, table, value)),
            Kind::TomlServer { keys } => toml::add_server(file, keys),
            Kind::Hook(hook) => json::edit(file, |settings| hook.add(settings)),
            Kind::Plugin => Ok(PLUGIN.put(file, &include_str!("../../../hooks/opencode-plugin.js").replace('\r', ""))),
            Kind::Guide { block } => Ok(guide::put(file, block)),
        };
        added.map_err(|why| self.unusable("added to", &why, "install"))
    }

    pub fn remove(&self, file: &[u8]) -> Result<Vec<u8>> {
        let removed = match &self.kind {
            Kind::Server { table, .. } => json::prune(file, |settings| json::remove_server(settings, table)),
            Kind::TomlServer { .. } => toml::remove_server(file),
            Kind::Hook(hook) => json::prune(file, |settings| hook.remove(settings)),
            Kind::Plugin => Ok(PLUGIN.remove(file)),
            Kind::Guide { .. } => Ok(guide::remove(file)),
        };
        removed.map_err(|why| self.unusable("changed", &why, "uninstall"))
    }

    fn unusable(&self, done: &str, why: &str, command: &str) -> Error {
        Error::input(format!("{} cannot be {done}: {why}", self.file))
            .hint(format!("Correct it, then run `backlock {command} --agents` again. Nothing was changed."))
    }
}
