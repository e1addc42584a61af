//! What an item says to whoever is to work on it, alike in every layout.

use std::collections::BTreeMap;

use bstr::ByteSlice;
use serde::Serialize;

use super::edit::note_start;
use super::lines::inline;
use super::{BacklogFile, Field, Item, NOTE_LABELS, lines, same_value};
use crate::values::is_nothing;

const NOTE: &str = NOTE_LABELS[0];
const BLOCKER: &str = NOTE_LABELS[1];

#[derive(Clone, Debug, Default, Serialize)]
pub struct Content {
    /// The Markdown below the title and the fields, with the notes, the blockers and any tasks under it.
    pub body: String,
    /// Those that have a value. The Lock and the Status are left out, since no one file knows them.
    pub fields: BTreeMap<String, String>,
    pub notes: Vec<String>,
    /// The last one that was written.
    pub blocker: Option<String>,
}

impl Content {
    pub fn of(file: &BacklogFile, item: &Item) -> Self {
        let below = file.source.get(item.end()..item.at + item.context.end).unwrap_or_default();
        // The board's page does this for every item, so each is read as few times as can be.
        let (reading, parts) = item.layout.syntax().read_and_split(item);
        let closes_front_matter = usize::from(!parts.keys.is_empty());
        let prose = item.prose_in(parts.body, &reading.values).into_iter().skip(closes_front_matter);
        let mut content = Content {
            body: unindented(parts.above_fields.lines().chain(prose).chain(below.lines()).collect()),
            fields: BTreeMap::new(),
            notes: item.notes(NOTE).collect(),
            blocker: item.notes(BLOCKER).last(),
        };
        for field in Field::ALL {
            content.put(item, field.name(), &item.known_value(&reading, field));
        }
        // Of two with one name, the first counts.
        for (name, value) in item.layout.syntax().other_fields(item, &parts).into_iter().rev() {
            content.set(item, &name.to_str_lossy(), &value);
        }
        content
    }

    /// Gives a field a value, under backlock's own name for it if there is one.
    pub fn set(&mut self, item: &Item, name: &str, value: &str) {
        let name = own_name(item, name);
        self.fields.retain(|each, _| each.to_lowercase() != name.to_lowercase());
        self.put(item, name, value);
    }

    fn put(&mut self, item: &Item, name: &str, value: &str) {
        let is_shown = !name.is_empty() && name != Field::Lock.name() && name != Field::Status.name();
        if is_shown && !is_nothing(value) && value != item.title() && value != item.id.as_str() {
            self.fields.insert(name.to_owned(), value.to_owned());
        }
    }

    /// Adds a note or a blocker that is newer than the file, unless it is there already.
    pub fn add_note(&mut self, label: &str, text: &str) {
        let text = inline(text);
        let is_there = match label {
            BLOCKER => self.blocker.replace(text.clone()).as_ref() == Some(&text),
            _ => self.notes.contains(&text),
        };
        if !is_there {
            self.body = format!("{}\n\n{} {text}", self.body, note_start(label)).trim_start_matches('\n').to_owned();
            self.notes.extend((label != BLOCKER).then_some(text));
        }
    }

    /// Whether a field has this value, or lists it among others. Case does not matter.
    pub fn has(&self, item: &Item, name: &str, wanted: &str) -> bool {
        let (words, field) = (item.words(), item.words().field(name.as_bytes()));
        let name = own_name(item, name).to_lowercase();
        let value = self.fields.iter().find(|(each, _)| each.to_lowercase() == name).map(|(_, value)| value);
        // A field may also be a line of the body.
        let value = &value.cloned().or_else(|| field.is_none().then(|| item.value(&name))).unwrap_or_default();
        let rank = |text: &str| match field {
            Some(Field::Priority) => words.priority(text),
            Some(Field::Effort) => words.effort(text),
            _ => None,
        };
        let is_it = |text: &str| same_value(&text.trim().to_lowercase(), &wanted.trim().to_lowercase());
        is_it(value) || value.split(',').any(is_it) || (rank(wanted).is_some() && rank(wanted) == rank(value))
    }
}

fn own_name<'n>(item: &Item, name: &'n str) -> &'n str {
    item.words().field(name.as_bytes()).map_or(name, |field| field.name())
}

/// Without the indent that all lines share, and without blank lines at either end.
fn unindented(all: Vec<&[u8]>) -> String {
    let indent = |line: &&[u8]| line.len() - line.trim_ascii_start().len();
    let shared = all.iter().filter(|line| !lines::is_blank(line)).map(indent).min().unwrap_or(0);
    let cut = all.iter().skip_while(|line| lines::is_blank(line)).map(|line| line.get(shared..).unwrap_or_default());
    bstr::join("\n", cut).to_str_lossy().trim_end().to_owned()
}
