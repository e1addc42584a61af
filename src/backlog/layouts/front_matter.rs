//! Front matter, as Backlog.md writes it: the file is the item, and its fields are keys of its YAML.

use std::ops::Range;
use std::rc::Rc;

use bstr::ByteSlice;
use itertools::Itertools;

use super::headings;
use super::layout::Layout;
use super::outline::Outline;
use crate::backlog::entry::deps;
use crate::backlog::lines::{self, inline};
use crate::backlog::yaml::{self, Key};
use crate::backlog::{
    Context, Document, Draft, Edits, Field, File, Filed, Found, Item, LayoutName, Numbering, Parts, Reading, Rewrite,
    Spelled, Value, Vocabulary, markdown, plain_words, strays,
};
use crate::values::text::{is_list_name, line_end, one_line, sibling};
use crate::values::{self, ItemId, Status, Time};

/// The words that Backlog.md's commands set, unless its own settings name others. It shows and keeps `Rejected` too,
/// where `To Do` would invite the work and `Done` would claim it.
const BACKLOG_MD: [(Status, &str); 4] = [
    (Status::Ready, "To Do"),
    (Status::InProgress, "In Progress"),
    (Status::Done, "Done"),
    (Status::Rejected, "Rejected"),
];
/// The heading and the name of the two sections whose text Backlog.md shows.
const DESCRIPTION: (&str, &str) = ("## Description", "DESCRIPTION");
const NOTES: (&str, &str) = ("## Implementation Notes", "NOTES");
/// How a Status that the key may not have is written, among the notes.
const ENTRY: &str = "- Status: ";

pub struct FrontMatter;

/// The keys of a file's text, and where they lie.
pub struct Keys<'a> {
    all: Vec<Key<'a>>,
    span: Range<usize>,
    words: Vocabulary<'a>,
}

impl<'a> Keys<'a> {
    pub fn of(text: &'a [u8], words: Vocabulary<'a>) -> Self {
        let span = yaml::front_matter(text).map_or(0..0, |(span, _)| span);
        Keys { all: yaml::keys(text, span.clone()), span, words }
    }

    fn named(&self, name: &str) -> Option<&Key<'a>> {
        self.all.iter().find(|key| key.name == name.as_bytes())
    }

    fn of_field(&self, field: Field) -> impl Iterator<Item = &Key<'a>> {
        self.all.iter().filter(move |key| self.words.field(key.name) == Some(field))
    }

    pub fn status(&self) -> Option<String> {
        self.of_field(Field::Status).next().map(Key::words)
    }

    /// Whether the file is taken for one of Backlog.md's, going by its Status.
    fn are_tools(&self) -> bool {
        let own = self.words.format.statuses.entries().map(|(_, word)| word.as_str());
        self.status().is_some_and(|status| BACKLOG_MD.iter().map(|(_, word)| *word).chain(own).contains(&*status))
    }

    /// The value that says a status in place of the file's. `None` if the file's tool would reject it.
    fn status_value(&self, new: &Spelled) -> Option<String> {
        let (old, words) = (self.status().unwrap_or_default(), self.words);
        if self.are_tools() && words.status(&old) != new.status {
            let usual = BACKLOG_MD.iter().find(|(status, _)| *status == new.status).map(|(_, word)| *word);
            return words.word_for(&new.status).or(usual).map(str::to_owned);
        }
        let example = new.spelling.as_deref().map(|text| text.trim_with(|c| "'\"".contains(c)));
        Some(words.respelled(old.as_bytes(), &new.status, example).to_str_lossy().into_owned())
    }

    /// A Priority as the file may have it. Backlog.md has three words of its own.
    fn priority_value<'t>(&self, typed: &'t str) -> &'t str {
        match self.words.priority(typed) {
            Some(rank) if self.are_tools() => ["high", "high", "medium", "low", "low"][usize::from(rank)],
            _ => typed,
        }
    }
}

/// The offset of the Status entry, its line, and what it says.
fn entry(text: &[u8]) -> Option<(usize, &[u8], Status)> {
    text.find(ENTRY)?;
    let entries = markdown::structural(text).filter_map(|(at, line)| {
        let word = line.strip_prefix(ENTRY.as_bytes())?.trim_ascii_end();
        let (status, _) = Status::find(word)?;
        (status.as_str().as_bytes() == word).then_some((at, line, status))
    });
    entries.last()
}

/// A section as Backlog.md writes it, with a blank line above.
fn section((heading, name): (&str, &str), text: &str, eol: &str) -> String {
    format!("{eol}{heading}{eol}{eol}<!-- SECTION:{name}:BEGIN -->{eol}{text}{eol}<!-- SECTION:{name}:END -->{eol}")
}

/// Where the text of the item's notes section ends. An older Backlog.md wrote the heading alone.
fn end_of_notes(text: &[u8]) -> Option<usize> {
    text.find(format!("<!-- SECTION:{}:END -->", NOTES.1)).or_else(|| {
        let lines = markdown::structural(text).skip_while(|(_, line)| line.trim_ascii() != NOTES.0.as_bytes());
        let own = lines.enumerate().take_while(|(index, (_, line))| *index == 0 || !line.starts_with(b"## "));
        own.map(|(_, line)| line).filter(|(_, line)| !lines::is_blank(line)).last().map(|(at, line)| at + line.len())
    })
}

/// Where a Status entry lies, with its blank line, or with the section that holds nothing else.
fn place_of_entry(text: &[u8], at: usize, line: &[u8]) -> Range<usize> {
    let (eol, own) = (line_end(text), lines::without_end(line).to_str_lossy());
    let place =
        |whole: String| text.rfind(&whole).map(|start| start..start + whole.len()).filter(|span| span.contains(&at));
    match (place(section(NOTES, &own, eol)), place(format!("{eol}{eol}{own}{eol}"))) {
        (Some(section), _) => section,
        (_, Some(paragraph)) => paragraph.start + eol.len()..paragraph.end,
        _ => at..at + line.len(),
    }
}

pub fn item(file: File<'_>) -> Found<'_> {
    let keys = Keys::of(&file.source[file.start..], file.words(false));
    let words = |name| keys.named(name).map(|key| one_line(&key.words())).filter(|text| !text.is_empty());
    let Some((key, written)) = keys.named("id").zip(words("id")) else { return Found::default() };
    let id = ItemId::new(&written);
    let needs = keys.of_field(Field::Deps).flat_map(|key| deps(&key.words(), |_| None));
    // Backlog.md goes by the number alone, and leaves `task-12` in other tasks when a project takes another prefix.
    let in_series = |other: ItemId| match (other.as_str().split_once('-'), written.split_once('-')) {
        (Some(("task" | "TASK", number)), Some((prefix, _))) if id.is_numbered() => {
            ItemId::new(&format!("{prefix}-{number}"))
        }
        _ => other,
    };
    let context = Context {
        title: Some(words("title").unwrap_or_default()),
        parent: words("parent_task_id").map(|parent| in_series(ItemId::new(&parent))),
        deps: Some(needs.map(in_series).collect()),
        ..Context::default()
    };
    // A page of a documentation site has an `id` too, and so may the head of a list of `BL-` items.
    let is_page = !id.is_numbered() && keys.status().is_none();
    let has_standard_items = || headings::find::items(&mut Outline::of(file)).items().any(|item| item.id.is_standard());
    let is_doubtful = is_page || (is_list_name(file.path) && has_standard_items());
    let start = key.at + key.text.find(&written).unwrap_or_default();
    let (id_span, context) = (start..start + written.len(), Rc::new(context));
    Found { is_doubtful, ..Found::only(Item { id_span, context, ..Item::whole(file, LayoutName::FrontMatter, id) }) }
}

/// Sets the Status key. If the tool would reject the Status, gives the entry that must say it instead.
fn write_status(
    item: &Item,
    keys: &Keys,
    new: &Spelled,
    rewrite: &Rewrite,
    source: &[u8],
    edits: &mut Edits,
) -> Option<String> {
    let value = keys.status_value(new);
    let needs_entry = value.is_none() && (entry(item.text).is_some() || !rewrite.is_in_ledger);
    let is_started = matches!(new.status, Status::UnderReview | Status::ToBeTested);
    let nearest = if is_started { Status::InProgress } else { Status::Ready };
    let value = if needs_entry { keys.status_value(&nearest.into()) } else { value };
    if let Some(value) = value.filter(|value| *value != keys.status().unwrap_or_default()) {
        match keys.of_field(Field::Status).next() {
            Some(key) => edits.replace_at(item.at + key.at, key.text, key.with_value(&value)),
            None => edits.insert_below(
                source,
                item.at + keys.span.end,
                format!("status: {}", yaml::scalar(&value)).as_bytes(),
            ),
        }
    }
    needs_entry.then(|| format!("{ENTRY}{}", inline(new.status.as_str())))
}

/// A key with these comma-separated members as its list, in the style of the `old` one if that has any.
fn list(old: Option<&Key>, members: &str, eol: &str) -> Vec<u8> {
    let members = members.split(',').map(str::trim).filter(|each| !each.is_empty()).map(yaml::scalar).collect_vec();
    old.and_then(|key| key.with_members(&members.iter().map(String::as_bytes).collect_vec())).unwrap_or_else(|| {
        let listed: String = members.iter().map(|each| format!("{eol}  - {each}")).collect();
        let list = if members.is_empty() { " []" } else { &listed };
        let below = old.into_iter().flat_map(|key| key.text.lines_with_terminator().skip(1));
        let comments = bstr::concat(below.filter(|line| line.starts_with(b"#")));
        [old.map_or(&b"dependencies"[..], |key| key.name), b":", list.as_bytes(), eol.as_bytes(), &comments].concat()
    })
}

impl Layout for FrontMatter {
    fn read<'i>(&self, item: &'i Item) -> Reading<'i> {
        let Keys { all, span, words } = Keys::of(item.text, item.words());
        let value = |key: Key<'i>| {
            let field = words.field(key.name)?;
            Some(Value { field, text: key.words().into(), written: &key.text[key.span()], at: key.at })
        };
        let mut reading = Reading::of(all.into_iter().filter_map(value), words);
        if values::is_nothing(reading.text(Field::Lock)) {
            reading.hidden_lock = strays::hidden_lock(&item.text[span.end..], &strays::LOCK_LABELS);
        }
        if !reading.status.is_closed()
            && let Some((at, line, status)) = entry(item.text)
        {
            reading.values.push(Value { field: Field::Status, text: status.to_string().into(), written: line, at });
            (reading.status, reading.spelling) = (status, b"");
        }
        reading
    }

    fn split<'i>(&self, item: &'i Item) -> Parts<'i> {
        let Keys { all: keys, span, .. } = Keys::of(item.text, item.words());
        Parts { heading: &item.text[..span.start], keys, body: &item.text[span.end..], ..Parts::default() }
    }

    fn other_value(&self, item: &Item, name: &str) -> Option<String> {
        item.parts().keys.iter().find(|key| item.is_named(key.name, name)).map(|key| one_line(&key.words()))
    }

    fn other_fields(&self, item: &Item, parts: &Parts) -> Vec<(Vec<u8>, String)> {
        let is_other = |key: &&Key| item.words().field(key.name).is_none() && key.name != b"id" && key.name != b"title";
        parts.keys.iter().filter(is_other).map(|key| (key.name.into(), one_line(&key.words()))).collect()
    }

    fn write(&self, item: &Item, rewrite: &Rewrite, source: &[u8], edits: &mut Edits) {
        let (keys, eol) = (Keys::of(item.text, item.words()), line_end(source));
        let mut set = |key: &Key, value: &str| edits.replace_at(item.at + key.at, key.text, key.with_value(value));
        if let Some(lock) = &rewrite.lock {
            keys.of_field(Field::Lock).for_each(|key| set(key, &values::written(lock.held())));
        }
        let test_key = keys.of_field(Field::Test).next();
        if let Some((test, key)) = rewrite.test.as_ref().zip(test_key) {
            set(key, &one_line(test));
        }
        if let Some((deps, key)) = rewrite.deps.as_ref().zip(keys.of_field(Field::Deps).next()) {
            edits.replace_at(item.at + key.at + key.span().start, &key.text[key.span()], deps.clone());
        }
        let end = end_of_notes(item.text);
        let above = &item.text[..end.unwrap_or(item.text.len())];
        let mut notes = rewrite.new_notes(test_key.is_some(), "", &lines::split(above));
        if let Some(new) = &rewrite.status {
            match (entry(item.text), write_status(item, &keys, new, rewrite, source, edits)) {
                (Some((at, line, _)), Some(new)) => edits.replace_at(item.at + at, lines::without_end(line), new),
                (Some((at, line, _)), None) => {
                    // New notes go into the entry's section, which must then stay.
                    let old = if notes.is_empty() { place_of_entry(item.text, at, line) } else { at..at + line.len() };
                    edits.replace(item.at + old.start..item.at + old.end, "");
                }
                (None, new) => notes.extend(new),
            }
        }
        // Notes go where the item's tool shows them, or else at its end.
        if !notes.is_empty() {
            let text = notes.join(&eol.repeat(2));
            let text =
                if end.is_none() && keys.are_tools() { section(NOTES, &text, eol) } else { format!("{eol}{text}") };
            edits.insert_below(source, item.at + above.len(), text.as_bytes());
        }
    }

    fn set(&self, item: &Item, name: &str, value: &str, source: &[u8], edits: &mut Edits) -> bool {
        let (keys, eol) = (Keys::of(item.text, item.words()), line_end(source));
        let (field, old) =
            (keys.words.field(name.as_bytes()), keys.all.iter().find(|key| item.is_named(key.name, name)));
        let value = match field {
            _ if values::is_nothing(value) => String::new(),
            Some(Field::Priority) => keys.priority_value(value).to_owned(),
            _ => one_line(value),
        };
        let new = match old {
            _ if field == Some(Field::Deps) => list(old, &value, eol),
            Some(key) if matches!(key.value(), Some(yaml::Value::List(_))) => list(old, &value, eol),
            Some(key) => key.with_value(&value),
            None if value.is_empty() => return true,
            None => format!("{}: {}{eol}", item.name_for(name).to_lowercase(), yaml::scalar(&value)).into_bytes(),
        };
        edits.replace_at(item.at + old.map_or(keys.span.end, |key| key.at), old.map_or(b"", |key| key.text), new);
        true
    }

    fn add_body(&self, item: &Item, lines: &[String], source: &[u8], edits: &mut Edits) {
        let eol = line_end(source);
        if Keys::of(item.text, item.words()).are_tools()
            && let Some((_, end)) = yaml::front_matter(item.text)
        {
            edits.insert_below(source, item.at + end, section(DESCRIPTION, &lines.join(eol), eol).as_bytes());
        } else {
            edits.insert_below(source, item.end(), format!("{eol}{}", lines.join(eol)).as_bytes());
        }
    }

    fn spelling(&self, _: &Document, _: &Item, _: &Status) -> Option<Vec<u8>> {
        None
    }

    fn numbering(&self, document: &Document) -> Numbering {
        Numbering::Like(document.items().next().and_then(|item| item.id.serial()))
    }

    /// A file beside this one, with the keys of this one that a new task has.
    fn add(&self, document: &Document, id: Option<&ItemId>, draft: &Draft, now: Time) -> Filed {
        let (model, words) = (document.items().next(), document.file.words(false));
        let keys = Keys::of(model.map_or(b"", |item| item.text), words);
        let is_lower_case = model.is_some_and(|item| item.id.as_str().contains(char::is_lowercase));
        let id = id.map_or("", ItemId::as_str);
        let id = if is_lower_case { id.to_lowercase() } else { id.to_owned() };
        let status = draft.status(words);
        let spelled = keys.status_value(&status.clone().into());
        let value = spelled.clone().or_else(|| keys.status_value(&Status::Ready.into())).unwrap_or_default();
        let mut lines = vec!["---".to_owned()];
        let mut add = |name: &str, value: Option<&str>| {
            lines.extend(value.map(|value| format!("{name}: {}", yaml::scalar(&one_line(value)))))
        };
        add("id", Some(&id));
        add("title", Some(&draft.title));
        add("status", Some(&value));
        add("created_date", keys.named("created_date").map(|_| now.rfc3339()[..16].replace('T', " ")).as_deref());
        add("priority", draft.priority.as_deref().map(|typed| keys.priority_value(typed)));
        add("effort", draft.effort.as_deref());
        add("lock", keys.named("lock").map(|_| values::FREE));
        lines.push(if draft.deps.is_empty() { "dependencies: []" } else { "dependencies:" }.into());
        lines.extend(draft.deps.iter().map(|id| format!("  - {}", yaml::scalar(id.as_str()))));
        lines.push("---".into());
        if draft.status.is_some() && spelled.is_none() {
            let entry = section(NOTES, &format!("{ENTRY}{}", inline(status.as_str())), "\n");
            lines.extend(entry.lines().map(String::from));
        }
        let (eol, path) = (line_end(document.source), document.file.path);
        let joint = if path.file_name().is_some_and(|name| name.contains(" - ")) { " - " } else { "-" };
        let title = plain_words(&draft.title).join("-");
        let name = format!("{}{joint}{:.60}.md", id.to_lowercase(), if title.is_empty() { "task" } else { &title });
        Filed {
            path: if model.is_some() { sibling(path, &name) } else { path.to_owned() },
            text: (lines.join(eol) + eol).into_bytes(),
        }
    }
}
