//! What a team's settings say about its files: its own field names and Status words, and which layout a file has.

use std::collections::BTreeMap;

use camino::{Utf8Path, Utf8PathBuf};
use itertools::Itertools;
use serde::de::{Deserialize, Deserializer, Error};

use super::lines::inline;
use crate::values::Status;
use crate::values::id::usual_scope;
use crate::values::pattern::{Pattern, any_covers};
use crate::values::status::NAMES;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Format {
    pub fields: Choices<Field, String>,
    pub statuses: Choices<Status, String>,
    pub layouts: Choices<LayoutName, Pattern>,
    pub words: Choices<Meaning, String>,
    /// The files whose local IDs need more of their path than usual to be unique, and that much of it.
    pub scopes: Vec<(Utf8PathBuf, String)>,
}

/// A table of the settings, with a list for some of a fixed set of keys.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Choices<K, V>(Vec<(K, Vec<V>)>);

/// The fields that mean something to backlock. Any other is ordinary text with a name.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Field {
    Priority,
    Effort,
    Status,
    Test,
    Deps,
    Lock,
}

impl Field {
    pub const ALL: [Field; 6] = [Field::Priority, Field::Effort, Field::Status, Field::Test, Field::Deps, Field::Lock];

    pub fn name(self) -> &'static str {
        ["Priority", "Effort", "Status", "Test", "Deps", "Lock"][self as usize]
    }

    pub fn named(name: &[u8]) -> Option<Field> {
        Field::ALL.into_iter().find(|field| name.eq_ignore_ascii_case(field.name().as_bytes()))
    }
}

/// What a word in a title or in a section's name can say.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Meaning {
    Done,
    Dropped,
    Deferred,
    Blocked,
    NotATask,
}

impl Meaning {
    pub fn status(self) -> Option<Status> {
        [Status::Done, Status::Rejected, Status::Backlog, Status::Blocked].into_iter().nth(self as usize)
    }

    pub fn closes(self) -> bool {
        matches!(self, Meaning::Done | Meaning::Dropped)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum LayoutName {
    FrontMatter,
    Headings,
    Table,
    Tasks,
}

impl LayoutName {
    pub const ALL: [Self; 4] = [Self::FrontMatter, Self::Headings, Self::Table, Self::Tasks];

    pub fn as_str(self) -> &'static str {
        ["front-matter", "headings", "table", "tasks"][self as usize]
    }
}

pub trait Key: Sized {
    /// Every key, with its name in the settings.
    fn all() -> Vec<(String, Self)>;
}

impl Key for Field {
    fn all() -> Vec<(String, Self)> {
        Field::ALL.map(|field| (field.name().to_lowercase(), field)).into()
    }
}

impl Key for Status {
    fn all() -> Vec<(String, Self)> {
        NAMES.map(|(status, _)| (status.to_string(), status)).into()
    }
}

impl Key for Meaning {
    fn all() -> Vec<(String, Self)> {
        let all = [Meaning::Done, Meaning::Dropped, Meaning::Deferred, Meaning::Blocked, Meaning::NotATask];
        ["done", "dropped", "deferred", "blocked", "not-a-task"].map(String::from).into_iter().zip(all).collect()
    }
}

impl Key for LayoutName {
    fn all() -> Vec<(String, Self)> {
        LayoutName::ALL.map(|layout| (layout.as_str().to_owned(), layout)).into()
    }
}

impl<K, V> Choices<K, V> {
    /// Each value with its key.
    pub(super) fn entries(&self) -> impl Iterator<Item = (&K, &V)> {
        self.0.iter().flat_map(|(key, values)| values.iter().map(move |value| (key, value)))
    }
}

impl<K, V> Default for Choices<K, V> {
    fn default() -> Self {
        Choices(Vec::new())
    }
}

impl<'de, K: Key, V: Deserialize<'de>> Deserialize<'de> for Choices<K, V> {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        let known = |(name, values): (String, Vec<V>)| {
            let names = K::all().into_iter().map(|(name, _)| name).join("`, `");
            let key = K::all().into_iter().find(|(each, _)| *each == name).map(|(_, key)| (key, values));
            key.ok_or_else(|| Error::custom(format!("unknown key `{name}`, expected one of `{names}`")))
        };
        BTreeMap::deserialize(input)?.into_iter().map(known).collect::<Result<_, _>>().map(Choices)
    }
}

impl Format {
    /// Field names and Status words get written into files, so each must be a plain piece of one line.
    pub fn checked(self) -> Result<Self, String> {
        let lists = self.fields.0.iter().map(|(_, names)| names).chain(self.statuses.0.iter().map(|(_, words)| words));
        let mut words = lists.chain(self.words.0.iter().map(|(_, words)| words)).flatten();
        let is_plain = |word: &&String| !word.is_empty() && inline(word) == **word && !word.contains(['|', ':']);
        match words.find(|word| !is_plain(word)) {
            Some(word) => Err(format!(
                "{word:?} cannot be a field's name or a Status: it is empty, or has a `|`, a `:`, a line break or spaces around it"
            )),
            None => Ok(self),
        }
    }

    /// What the file's local IDs start with.
    pub fn scope_of<'a>(&'a self, path: &'a Utf8Path) -> &'a str {
        self.scopes.iter().find(|(own, _)| own == path).map_or_else(|| usual_scope(path), |(_, scope)| scope)
    }

    /// The layout that the settings force on a file.
    pub(super) fn layout_of(&self, path: &Utf8Path) -> Option<LayoutName> {
        self.layouts.0.iter().find(|(_, patterns)| any_covers(patterns, path)).map(|(layout, _)| *layout)
    }
}

/// Whether the file is one for closed or deferred items.
pub fn is_archive(path: &Utf8Path) -> bool {
    matches!(path.file_name(), Some("ARCHIVE.md" | "FUTURE.md"))
}
