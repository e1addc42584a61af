//! Reading and setting an item's fields by their names, known to backlock or not, and finding its notes.

use bstr::ByteSlice;

use super::edit::note_start;
use super::fields::without_backticks;
use super::lines::{self, inline};
use super::vocabulary::{ASSIGNEE, NOBODY, is_among};
use super::{Field, Item, Reading, Table};
use crate::values::is_nothing;

/// The longest name that is still read as a field's label.
const LONGEST_NAME: usize = 48;

/// Whether a user's word can be written as the name of a field, in every layout.
pub fn is_field_name(name: &str) -> bool {
    let is_edge = |c: char| c.is_alphanumeric();
    let is_plain = name.chars().all(|c| is_edge(c) || " -_/".contains(c));
    is_plain && name.len() <= LONGEST_NAME && name.starts_with(is_edge) && name.ends_with(is_edge)
}

/// Whether two values of a field say the same, apart from how they had to be written.
pub fn same_value(one: &str, other: &str) -> bool {
    let plain = |value: &str| {
        let text = inline(&without_backticks(value.as_bytes()).to_str_lossy());
        if is_nothing(&text) { String::new() } else { text }
    };
    plain(one) == plain(other)
}

impl Item<'_> {
    /// Whether `written` is the field that a user calls `name`, in any of its names.
    pub(super) fn is_named(&self, written: &[u8], name: &str) -> bool {
        match self.words().field(name.as_bytes()) {
            Some(field) => self.words().field(written) == Some(field),
            None => written.to_str_lossy().to_lowercase() == name.to_lowercase(),
        }
    }

    /// The first column holds the ID, whatever it is called.
    pub(super) fn column_named(&self, table: &Table, name: &str) -> Option<usize> {
        table.columns.iter().position(|column| self.is_named(column, name)).filter(|column| *column > 0)
    }

    /// The name that a new field gets.
    pub(super) fn name_for<'n>(&'n self, name: &'n str) -> &'n str {
        self.words().field(name.as_bytes()).map_or(name, |field| self.words().name_of(field))
    }

    /// A field's value, which is empty if there is no such field. A Test that has no field is the last note of one.
    pub fn value(&self, name: &str) -> String {
        match self.words().field(name.as_bytes()) {
            Some(field) => self.known_value(&self.read(), field),
            None => self.layout.syntax().other_value(self, name).unwrap_or_default(),
        }
    }

    pub(super) fn known_value(&self, reading: &Reading, field: Field) -> String {
        match (reading.get(field), field) {
            (Some(value), _) => value.text.to_string(),
            (None, Field::Test) => self.notes(field.name()).last().unwrap_or_default(),
            (None, Field::Priority | Field::Effort | Field::Deps) => self.in_row(field).to_owned(),
            (None, Field::Status | Field::Lock) => String::new(),
        }
    }

    /// Those whom an `Assignee` or `Owner` field names. A strict item has no such field.
    pub fn assignees(&self) -> Vec<String> {
        let header = self.context.table.lines().next().unwrap_or(self.text);
        let may_have_one = !self.is_strict && (lines::mentions(header, "wner") || lines::mentions(header, "gne"));
        let names = if may_have_one { &ASSIGNEE[..] } else { &[] };
        let value = names.iter().find_map(|name| self.layout.syntax().other_value(self, name)).unwrap_or_default();
        let value = value.split('(').next().unwrap_or_default().replace(" and ", ",");
        let named = value.split([',', '/', '+', '&']).map(|name| name.trim_matches(|c: char| !c.is_alphanumeric()));
        let own: Vec<String> =
            named.filter(|name| !is_nothing(name) && !is_among(NOBODY, name)).map(String::from).collect();
        if own.is_empty() { self.context.assignees.clone() } else { own }
    }

    pub fn has_note(&self, label: &str, text: &str) -> bool {
        let text = inline(text);
        self.notes(label).any(|note| note == text)
    }

    /// The text of each note with this label. One below a table starts with its row's ID, which is left out.
    pub fn notes(&self, label: &str) -> impl Iterator<Item = String> {
        let start = note_start(label);
        let text = if self.text.contains_str(&start) { self.text } else { b"" };
        let own = lines::split(text).into_iter().map(|line| (line, false));
        own.chain(self.annex().map(|line| (line, line.starts_with(b">")))).filter_map(move |(line, is_remark)| {
            let text = line.split_once_str(&start)?.1;
            let text = if is_remark { text.split_once_str(":")?.1 } else { text };
            Some(text.to_str_lossy().trim().to_owned())
        })
    }
}
