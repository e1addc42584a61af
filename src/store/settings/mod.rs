//! `.backlock.toml`. The file comes from whoever wrote the branch, so every value is checked before use: none can
//! run a command, become a git option or reach outside the repository.

mod load;
mod remote;
mod scopes;

use std::collections::BTreeMap;
use std::str::FromStr;
use std::sync::Arc;

use camino::Utf8Path;
use derive_more::Display;
pub use remote::check_team_remote;
use serde::{Deserialize, Serialize};

use crate::backlog::{Choices, Field, Format, LayoutName, Meaning};
use crate::model::rules::{Level, Rule};
use crate::values::pattern::{Pattern, any_covers};
use crate::values::text::deserialize_with;
use crate::values::{Error, Kind, Result, Span, Status, text};

pub const FILE: &str = ".backlock.toml";

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Protocol {
    Branch,
    SharedRef,
}

/// What writes a Status, a note or a new item into the backlog files, under the shared ref.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum WriteBack {
    /// The command itself, to the working file.
    #[default]
    Release,
    /// `sync` alone.
    Sync,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct Settings {
    pub protocol: Protocol,
    pub write_back: WriteBack,
    pub remote: Option<GitName>,
    pub lock_ref: LockRef,
    pub trunk: Option<GitName>,
    pub backlog: Vec<Pattern>,
    pub housekeeping: Vec<Pattern>,
    pub ttl: Span,
    pub max_ttl: Span,
    pub claims: Claims,
    pub journal: Journal,
    rules: BTreeMap<Rule, Level>,
    fields: Choices<Field, String>,
    statuses: Choices<Status, String>,
    layouts: Choices<LayoutName, Pattern>,
    words: Choices<Meaning, String>,
    /// Those four, as the backlog's reader takes them.
    #[serde(skip)]
    pub format: Arc<Format>,
    /// Set when the trunk's file cannot be read. Hooks carry on; no lock may be granted.
    #[serde(skip)]
    pub unknown_protocol: Option<Error>,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct Claims {
    pub ttl: Span,
    pub offline_after: Span,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct Journal {
    pub stale_after: Span,
    pub exclude: Vec<Pattern>,
    pub append_only: Vec<Pattern>,
}

fn patterns(texts: &[&str]) -> Vec<Pattern> {
    texts.iter().filter_map(|text| Pattern::parse(text).ok()).collect()
}

impl Default for Settings {
    fn default() -> Self {
        Settings {
            protocol: Protocol::Branch,
            write_back: WriteBack::default(),
            remote: None,
            lock_ref: LockRef("refs/locks/backlog".into()),
            trunk: None,
            backlog: patterns(&["**/BACKLOG.md", "**/ARCHIVE.md", "**/FUTURE.md"]),
            housekeeping: patterns(&["**/backlog/**/*.md", "**/EPICS.md", "**/HUMAN_NEEDED.md", ".agents/**"]),
            ttl: Span::minutes(120),
            max_ttl: Span::minutes(24 * 60),
            claims: Claims::default(),
            journal: Journal::default(),
            rules: BTreeMap::new(),
            fields: Choices::default(),
            statuses: Choices::default(),
            layouts: Choices::default(),
            words: Choices::default(),
            format: Arc::default(),
            unknown_protocol: None,
        }
    }
}

impl Default for Claims {
    fn default() -> Self {
        Claims { ttl: Span::minutes(30), offline_after: Span::minutes(5) }
    }
}

impl Default for Journal {
    fn default() -> Self {
        Journal {
            stale_after: Span::minutes(30),
            exclude: patterns(&[".agents/checkpoints", ".agents/local"]),
            append_only: patterns(&[".agents/*.jsonl"]),
        }
    }
}

impl Settings {
    pub fn parse(bytes: &[u8]) -> Result<Self> {
        text::check(bytes).map_err(|why| Error::new(Kind::Settings, format!("{FILE} cannot be read: {why}")))?;
        let source = String::from_utf8_lossy(text::without_bom(bytes));
        let invalid = |why: &str| Error::new(Kind::Settings, format!("{FILE}: {why}"));
        let mut settings: Settings = toml::from_str(&source).map_err(|error| explain(&source, &error))?;
        let spans = [
            ("ttl", settings.ttl),
            ("max-ttl", settings.max_ttl),
            ("claims.ttl", settings.claims.ttl),
            ("claims.offline-after", settings.claims.offline_after),
            ("journal.stale-after", settings.journal.stale_after),
        ];
        if let Some((key, _)) = spans.iter().find(|(_, span)| span.seconds() == 0) {
            return Err(invalid(&format!("`{key}` must be a second or more")));
        }
        if settings.write_back == WriteBack::Sync && settings.protocol != Protocol::SharedRef {
            let why = "`write-back = \"sync\"` needs `protocol = \"shared-ref\"`, whose ledger it uses";
            return Err(invalid(why).hint("Set that protocol, or remove `write-back`."));
        }
        // A team that lowers the ceiling alone does not expect the default lengths to break it.
        settings.ttl = settings.ttl.min(settings.max_ttl);
        settings.claims.ttl = settings.claims.ttl.min(settings.max_ttl);
        let Settings { fields, statuses, layouts, words, .. } = settings.clone();
        let format = Format { fields, statuses, layouts, words, scopes: Vec::new() }.checked();
        settings.format = Arc::new(format.map_err(|why| invalid(&why))?);
        Ok(settings)
    }

    pub fn level(&self, rule: Rule) -> Level {
        self.rules.get(&rule).copied().unwrap_or(rule.default_level())
    }

    pub fn is_backlog(&self, path: &Utf8Path) -> bool {
        any_covers(&self.backlog, path)
    }

    pub fn is_code(&self, path: &Utf8Path) -> bool {
        !self.is_backlog(path) && !any_covers(&self.housekeeping, path)
    }

    pub fn is_append_only(&self, path: &Utf8Path) -> bool {
        any_covers(&self.journal.append_only, path) && !any_covers(&self.journal.exclude, path)
    }
}

/// Adds the line and, for a word that serde does not know, the nearest one that it does.
fn explain(source: &str, error: &toml::de::Error) -> Error {
    let start = error.span().map_or(0, |span| span.start);
    let line = source.bytes().take(start).filter(|byte| *byte == b'\n').count() + 1;
    let said = error.message().trim();
    let mut words = said.split('`').skip(1).step_by(2);
    let unknown = if said.starts_with("unknown") { words.next() } else { None };
    let written = source.lines().nth(line - 1).unwrap_or_default();
    let message = match unknown.and_then(|unknown| Some((unknown, suggestion(unknown, words.collect())?))) {
        Some((unknown, suggestion)) => format!("`{unknown}` is not known here; {suggestion}"),
        None if written.contains(['“', '”', '‘', '’']) => {
            format!("{said}; type straight quotes, not curly ones")
        }
        None if written.contains('\u{a0}') => format!("{said}; the line has a no-break space, so type its spaces anew"),
        None if written.starts_with("```") => "this is a Markdown fence, which is no part of TOML".to_owned(),
        None => said.to_owned(),
    };
    Error::new(Kind::Settings, format!("{FILE}:{line}: {message}"))
        .hint(format!("Correct {FILE}, then run `backlock doctor`."))
}

/// The nearest known word or, if none is at all like it, all of them.
fn suggestion(unknown: &str, known: Vec<&str>) -> Option<String> {
    let likeness = |word: &str| strsim::jaro_winkler(&unknown.to_lowercase(), word);
    let nearest = known.iter().max_by(|a, b| likeness(a).total_cmp(&likeness(b)))?;
    Some(match likeness(nearest) > 0.0 {
        true => format!("did you mean `{nearest}`?"),
        false => format!("the choices are `{}`", known.join("`, `")),
    })
}

/// The name of a remote or a branch, which git cannot mistake for an option, a path or a URL.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct GitName(String);

impl GitName {
    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl FromStr for GitName {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        if name.starts_with(['-', '+']) || !crate::git::is_ref_name(&format!("refs/heads/{name}")) {
            return Err(format!("{name:?} is not the name of a remote or a branch"));
        }
        Ok(GitName(name.into()))
    }
}

deserialize_with!(GitName, str::parse);

/// The full name of the ref that holds the ledger. A name without `refs/` is a branch.
#[derive(Clone, Debug, Display, PartialEq, Eq, Serialize)]
pub struct LockRef(String);

impl LockRef {
    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl FromStr for LockRef {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        const TAKEN: [&str; 9] =
            ["tags", "remotes", "replace", "notes", "bisect", "worktree", "rewritten", "backlock", "presence"];
        let full = if name.starts_with("refs/") { name.to_owned() } else { format!("refs/heads/{name}") };
        let usable = full["refs/".len()..].split_once('/').is_some_and(|(kind, _)| !TAKEN.contains(&kind));
        if name.starts_with(['-', '+']) || name == "HEAD" || !usable || !crate::git::is_ref_name(&full) {
            let hint = "use a name such as refs/locks/backlog or refs/heads/locks";
            return Err(format!("{name:?} cannot be the lock ref; {hint}"));
        }
        Ok(LockRef(full))
    }
}

deserialize_with!(LockRef, str::parse);

#[cfg(test)]
mod tests {
    use super::*;

    fn complaint(source: &str) -> String {
        Settings::parse(source.as_bytes()).unwrap_err().message
    }

    #[test]
    fn an_unknown_key_names_the_nearest_known_one() {
        assert_eq!(
            complaint("\nmax_ttl = \"1h\""),
            ".backlock.toml:2: `max_ttl` is not known here; did you mean `max-ttl`?"
        );
        assert!(complaint("[rules]\nbundle-lock = \"off\"").ends_with("`bundled-lock`?"));
        assert!(complaint("[claims]\noffline = \"1h\"").ends_with("`offline-after`?"));
    }

    #[test]
    fn no_value_becomes_an_option_or_leaves_the_repository() {
        for source in [
            "remote = \"--upload-pack=touch x\"",
            "remote = \"ext::sh -c x\"",
            "remote = \"../elsewhere\"",
            "trunk = \"-f\"",
            "lock-ref = \"refs/tags/locks\"",
            "lock-ref = \"refs/locks/*\"",
            "backlog = [\"../BACKLOG.md\"]",
            "[journal]\nappend-only = [\"/etc/*\"]",
        ] {
            assert!(complaint(source).starts_with(".backlock.toml:"), "{source}");
        }
    }

    #[test]
    fn a_file_saved_on_windows_reads_alike() {
        let settings =
            Settings::parse(b"\xEF\xBB\xBF# caf\xE9\r\nttl = \"1h\"\r\n[rules]\r\nlost-lock = \"deny\"").unwrap();
        assert_eq!((settings.ttl, settings.level(Rule::LostLock)), (Span::minutes(60), Level::Deny));
    }
}
