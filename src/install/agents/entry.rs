//! One thing of backlock's in a client's file, and how it is found, added and taken out. Pure.

use bstr::ByteSlice;
use camino::Utf8PathBuf;
use jsonc_parser::cst::CstInputValue;

use super::hook::Hook;
use super::{guide, json, toml};
use crate::install::marked::Marks;
use crate::values::{Error, Result};

const PLUGIN: Marks = Marks { begin: "// >>> backlock", end: "// <<< backlock" };

pub struct Registration {
    pub file: Utf8PathBuf,
    /// Whether the client wants `"version": 1` in this file.
    is_versioned: bool,
    kind: Kind,
}

enum Kind {
    Server { table: &'static str, value: CstInputValue },
    TomlServer { keys: String },
    Hook { hook: Hook, event: &'static str, value: CstInputValue },
    Plugin,
    Guide { block: String },
}

impl Registration {
    fn new(file: &str, kind: Kind) -> Self {
        Registration { file: file.into(), is_versioned: false, kind }
    }

    pub(super) fn server(file: &str, table: &'static str, value: CstInputValue) -> Self {
        Registration::new(file, Kind::Server { table, value })
    }

    pub(super) fn toml_server(file: &str, keys: String) -> Self {
        Registration::new(file, Kind::TomlServer { keys })
    }

    pub(super) fn hook(file: &str, hook: Hook, event: &'static str, value: CstInputValue) -> Self {
        Registration::new(file, Kind::Hook { hook, event, value })
    }

    pub(super) fn plugin(file: &str) -> Self {
        Registration::new(file, Kind::Plugin)
    }

    pub(super) fn guide(file: &str, block: String) -> Self {
        Registration::new(file, Kind::Guide { block })
    }

    pub(super) fn versioned(self) -> Self {
        Registration { is_versioned: true, ..self }
    }

    pub fn is_guide(&self) -> bool {
        matches!(self.kind, Kind::Guide { .. })
    }

    pub fn is_server(&self) -> bool {
        matches!(self.kind, Kind::Server { .. } | Kind::TomlServer { .. })
    }

    pub fn part(&self) -> &'static str {
        match self.kind {
            Kind::Server { .. } | Kind::TomlServer { .. } => "MCP server",
            Kind::Hook { hook: Hook::Guard, .. } | Kind::Plugin => "edit guard",
            Kind::Hook { hook: Hook::Recap, .. } => "start hook",
            Kind::Guide { .. } => "agents' guide",
        }
    }

    /// Whether the file has this entry in some form. One that cannot be parsed has it if it names backlock.
    pub fn is_in(&self, file: &[u8]) -> bool {
        let found = match &self.kind {
            Kind::Server { table, .. } => json::read(file, |settings| json::has_server(settings, table)),
            Kind::TomlServer { .. } => toml::has_server(file),
            Kind::Hook { hook, event, .. } => json::read(file, |settings| json::has_hook(settings, event, *hook)),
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
            Kind::Hook { hook, event, value } => json::edit(file, |settings| {
                if self.is_versioned {
                    json::add_version(settings);
                }
                json::add_hook(settings, event, *hook, value)
            }),
            Kind::Plugin => Ok(PLUGIN.put(file, &include_str!("../../../hooks/opencode-plugin.js").replace('\r', ""))),
            Kind::Guide { block } => Ok(guide::put(file, block)),
        };
        added.map_err(|why| self.unusable("added to", &why, "install"))
    }

    pub fn remove(&self, file: &[u8]) -> Result<Vec<u8>> {
        let removed = match &self.kind {
            Kind::Server { table, .. } => json::prune(file, |settings| json::remove_server(settings, table)),
            Kind::TomlServer { .. } => toml::remove_server(file),
            Kind::Hook { hook, event, .. } => json::prune(file, |settings| json::remove_hook(settings, event, *hook)),
            Kind::Plugin => Ok(PLUGIN.remove(file).unwrap_or_else(|| file.to_vec())),
            Kind::Guide { .. } => Ok(guide::remove(file)),
        };
        removed.map_err(|why| self.unusable("changed", &why, "uninstall"))
    }

    fn unusable(&self, done: &str, why: &str, command: &str) -> Error {
        Error::input(format!("{} cannot be {done}: {why}", self.file))
            .hint(format!("Correct it, then run `backlock {command} --agents` again. Nothing was changed."))
    }
}
