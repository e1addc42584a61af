//! What a team's settings say about its files: its own field names and Status words, and which layout a file has.

use std::collections::BTreeMap;

use camino::Utf8Path;
use serde::de::{Deserialize, Deserializer, Error};

use super::Field;
use super::layouts::{LAYOUTS, Layout};
use crate::values::Status;
use crate::values::pattern::{Pattern, any_covers};
use crate::values::status::NAMES;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Format {
    pub fields: Choices<Field, String>,
    pub statuses: Choices<Status, String>,
    pub layouts: Choices<LayoutName, Pattern>,
}

/// A table of the settings, with a list for some of a fixed set of keys.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Choices<K, V>(pub(super) Vec<(K, Vec<V>)>);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct LayoutName(&'static str);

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

impl Key for LayoutName {
    fn all() -> Vec<(String, Self)> {
        LAYOUTS.map(|layout| (layout.name().to_owned(), LayoutName(layout.name()))).into()
    }
}

impl<K, V> Default for Choices<K, V> {
    fn default() -> Self {
        Choices(Vec::new())
    }
}

impl<'de, K: Key, V: Deserialize<'de>> Deserialize<'de> for Choices<K, V> {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        let known = |(name, values): (String, Vec<V>)| match K::all().into_iter().find(|(each, _)| *each == name) {
            Some((_, key)) => Ok((key, values)),
            None => {
                let names: Vec<String> = K::all().into_iter().map(|(name, _)| name).collect();
                Err(Error::custom(format!("unknown key `{name}`, expected one of `{}`", names.join("`, `"))))
            }
        };
        BTreeMap::deserialize(input)?.into_iter().map(known).collect::<Result<_, _>>().map(Choices)
    }
}

impl Format {
    /// Field names and Status words get written into files, so each must be a plain piece of one line.
    pub fn new(
        fields: Choices<Field, String>,
        statuses: Choices<Status, String>,
        layouts: Choices<LayoutName, Pattern>,
    ) -> Result<Self, String> {
        let words = fields.0.iter().flat_map(|(_, names)| names).chain(statuses.0.iter().flat_map(|(_, words)| words));
        let is_plain =
            |word: &&String| !word.is_empty() && super::edit::inline(word) == **word && !word.contains(['|', ':']);
        match words.into_iter().find(|word| !is_plain(word)) {
            Some(word) => Err(format!(
                "{word:?} cannot be a field's name or a Status: it is empty, or has a `|`, a `:`, a line break or spaces around it"
            )),
            None => Ok(Format { fields, statuses, layouts }),
        }
    }

    /// The layout that the settings force on a file.
    pub(super) fn layout_of(&self, path: &Utf8Path) -> Option<&'static dyn Layout> {
        let (name, _) = self.layouts.0.iter().find(|(_, patterns)| any_covers(patterns, path))?;
        LAYOUTS.into_iter().find(|layout| layout.name() == name.0)
    }
}
