//! Front matter, as Backlog.md writes it: the file is the item, and its fields are keys of its YAML.

use std::ops::Range;
use std::rc::Rc;

use bstr::ByteSlice;

use super::headings;
use super::layout::{Layout, assumed_status};
use super::outline::Outline;
use crate::backlog::document::Found;
use crate::backlog::entry::deps;
use crate::backlog::item::{Context, Extent, Parts};
use crate::backlog::label::plain_words;
use crate::backlog::lines::inline;
use crate::backlog::reading::{Reading, Value};
use crate::backlog::source::File;
use crate::backlog::yaml::{self, Key};
use crate::backlog::{
    Document, Draft, Edits, Field, Filed, Item, LayoutName, Numbering, Rewrite, Spelled, Vocabulary, lines, markdown,
    strays,
};
use crate::values::text::{line_end, one_line};
use crate::values::{self, ItemId, Status, Time};

/// The words that Backlog.md's commands set, unless its own settings name others.
const BACKLOG_MD: [(Status, &str); 3] =
    [(Status::Ready, "To Do"), (Status::InProgress, "In Progress"), (Status::Done, "Done")];
/// Backlog.md shows and keeps this word too. `To Do` would invite the work, and `Done` would claim it.
const REJECTED: &str = "Rejected";
/// The heading and the name of the two sections whose text Backlog.md shows.
const DESCRIPTION: (&str, &str) = ("## Description", "DESCRIPTION");
const NOTES: (&str, &str) = ("## Implementation Notes", "NOTES");
/// How a Status that the key may not have is written, among the notes.
const ENTRY: &str = "- Status: ";

pub struct FrontMatter;

/// The keys of a file's text, and where they lie.
fn keys(text: &[u8]) -> (Vec<Key<'_>>, Range<usize>) {
    let span = yaml::front_matter(text).map_or(0..0, |(span, _)| span);
    (yaml::keys(text, span.clone()), span)
}

fn named<'k, 'a>(keys: &'k [Key<'a>], name: &str) -> Option<&'k Key<'a>> {
    keys.iter().find(|key| key.name == name.as_bytes())
}

/// The offset of the Status entry, its line, and what it says.
fn entry(text: &[u8]) -> Option<(usize, &[u8], Status)> {
    let status = |(at, line): (usize, &'_ [u8])| {
        let word = line.strip_prefix(ENTRY.as_bytes())?.trim_ascii_end().to_str().ok()?;
        Some((at, line.len(), Some(Status::parse(word)).filter(|status| status.is_known() && status.as_str() == word)?))
    };
    let (at, length, status) =
        text.contains_str(ENTRY).then(|| markdown::structural(text).filter_map(status).last())??;
    Some((at, &text[at..at + length], status))
}

/// Whether a file with this Status is taken for one of Backlog.md's.
fn is_tools(status: &str, words: Vocabulary) -> bool {
    let own = words.format.statuses.0.iter().flat_map(|(_, own)| own).map(String::as_str);
    BACKLOG_MD.map(|(_, word)| word).into_iter().chain([REJECTED]).chain(own).any(|word| word == status)
}

fn has_tools_status(item: &Item) -> bool {
    is_tools(item.read().text(Field::Status), item.words())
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

/// Adds each paragraph where the item's tool shows notes, or else at its end.
fn add_notes(item: &Item, paragraphs: &[String], source: &[u8], edits: &mut Edits) {
    if paragraphs.is_empty() {
        return;
    }
    let (eol, end) = (line_end(source), end_of_notes(item.text));
    let text = paragraphs.join(&eol.repeat(2));
    let text =
        if end.is_none() && has_tools_status(item) { section(NOTES, &text, eol) } else { format!("{eol}{text}") };
    edits.insert_below(source, item.at + end.unwrap_or(item.text.len()), text.as_bytes());
}

/// Where a Status entry lies, with its blank line, or with the section that holds nothing else.
fn place_of_entry(text: &[u8], at: usize, line: &[u8]) -> Range<usize> {
    let (eol, own) = (line_end(text), lines::without_end(line).to_str_lossy());
    let whole = [section(NOTES, &own, eol), format!("{eol}{eol}{own}{eol}")];
    match whole
        .map(|whole| text.rfind(&whole).map(|start| start..start + whole.len()).filter(|span| span.contains(&at)))
    {
        [Some(section), _] => section,
        [_, Some(paragraph)] => paragraph.start + eol.len()..paragraph.end,
        _ => at..at + line.len(),
    }
}

/// The value that says a status in place of `old`. `None` if the file's tool would reject it.
fn status_value(old: &str, new: &Spelled, words: Vocabulary) -> Option<String> {
    let respelled = || {
        words.respelled(
            old.as_bytes(),
            &new.status,
            new.spelling.as_deref().map(|text| text.trim_with(|c| "'\"".contains(c))),
        )
    };
    if !is_tools(old, words) || words.status(old) == new.status {
        return Some(respelled().to_str_lossy().into_owned());
    }
    let usual = || BACKLOG_MD.iter().find(|(status, _)| *status == new.status).map(|(_, word)| *word);
    words
        .word_for(&new.status)
        .or_else(usual)
        .or((new.status == Status::Rejected).then_some(REJECTED))
        .map(str::to_owned)
}

/// A Priority as a file with this Status may have it. Backlog.md has three words of its own.
fn priority_value<'t>(typed: &'t str, status: &str, words: Vocabulary) -> &'t str {
    let word = words.priority(typed).and_then(|rank| ["high", "high", "medium", "low", "low"].get(usize::from(rank)));
    word.copied().filter(|_| is_tools(status, words)).unwrap_or(typed)
}

pub fn item(file: File<'_>) -> Found<'_> {
    let (keys, _) = keys(&file.source[file.start..]);
    let words = |name| named(&keys, name).map(|key| one_line(&key.words())).filter(|text| !text.is_empty());
    let Some((key, written)) = named(&keys, "id").zip(words("id")) else { return Found::default() };
    let id = ItemId::new(&written);
    let is_field = |field| move |key: &&Key| file.words(false).field(key.name) == Some(field);
    let needs = keys.iter().filter(is_field(Field::Deps)).flat_map(|key| deps(&key.words(), |_| None));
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
    let is_page = !id.is_numbered() && !keys.iter().any(|key| is_field(Field::Status)(&key));
    let is_list = || {
        values::text::is_list_name(file.path)
            && headings::find::items(&mut Outline::of(file)).items().any(|item| item.id.is_standard())
    };
    let start = key.at + key.text.find(&written).unwrap_or_default();
    let item = Item::new(file, LayoutName::FrontMatter, id, file.start..file.source.len());
    let item =
        Item { id_span: start..start + written.len(), extent: Extent::File, context: Some(Rc::new(context)), ..item };
    Found { starts: vec![(file.start, Some(item))], is_doubtful: is_page || is_list(), ..Found::default() }
}

impl Layout for FrontMatter {
    fn read<'i>(&self, item: &'i Item) -> Reading<'i> {
        let (keys, span) = keys(item.text);
        let value = |key: Key<'i>| {
            let field = item.words().field(key.name)?;
            Some(Value { field, text: key.words().into(), written: &key.text[key.span()], at: key.at })
        };
        let mut reading = Reading::of(keys.into_iter().filter_map(value).collect(), item.words());
        if reading.text(Field::Lock).is_empty() || values::is_nothing(reading.text(Field::Lock)) {
            reading.hidden_lock = strays::hidden_lock(&item.text[span.end..], &strays::LOCK_LABELS);
        }
        match entry(item.text).filter(|_| !reading.status.is_closed()) {
            Some((at, line, status)) => {
                reading.values.push(Value { field: Field::Status, text: status.to_string().into(), written: line, at });
                (reading.status, reading.spelling) = (status, b"");
            }
            None if reading.status == Status::Unset => reading.status = assumed_status(item, &reading),
            None => {}
        }
        reading
    }

    fn write(&self, item: &Item, rewrite: &Rewrite, source: &[u8], edits: &mut Edits) {
        let ((keys, span), words) = (keys(item.text), item.words());
        let of_field = |field| keys.iter().filter(move |key| words.field(key.name) == Some(field));
        let place = |key: &Key| item.at + key.at..item.at + key.at + key.text.len();
        let mut notes = rewrite.notes.clone();
        if let Some(lock) = &rewrite.lock {
            of_field(Field::Lock)
                .for_each(|key| edits.replace(place(key), key.with_value(&values::written(lock.held()))));
        }
        match (&rewrite.test, of_field(Field::Test).next()) {
            (Some(test), Some(key)) => edits.replace(place(key), key.with_value(&one_line(test))),
            (Some(test), None) => notes.insert(0, ("Test", test.clone())),
            (None, _) => {}
        }
        if let Some((deps, key)) = rewrite.deps.as_ref().zip(of_field(Field::Deps).next()) {
            edits.replace(item.at + key.at + key.span().start..item.at + key.at + key.span().end, deps.clone());
        }
        let written = &item.text[..end_of_notes(item.text).unwrap_or(item.text.len())];
        let mut notes = Rewrite { notes, ..Rewrite::default() }.new_notes("", lines::split(written).into_iter().rev());
        let Some(new) = &rewrite.status else { return add_notes(item, &notes, source, edits) };
        let (key, old_entry) = (of_field(Field::Status).next(), entry(item.text));
        let old = key.map(Key::words).unwrap_or_default();
        let value = status_value(&old, new, words);
        let needs_entry = value.is_none() && (old_entry.is_some() || !rewrite.is_in_ledger);
        let nearest = if matches!(new.status, Status::UnderReview | Status::ToBeTested) {
            Status::InProgress
        } else {
            Status::Ready
        };
        let beside_entry = || status_value(&old, &nearest.into(), words).filter(|_| needs_entry);
        match (value.or_else(beside_entry).filter(|value| *value != old), key) {
            (Some(value), Some(key)) => edits.replace(place(key), key.with_value(&value)),
            (Some(value), None) => {
                edits.insert_below(source, item.at + span.end, format!("status: {}", yaml::scalar(&value)).as_bytes())
            }
            (None, _) => {}
        }
        let new_entry = needs_entry.then(|| format!("{ENTRY}{}", inline(new.status.as_str())));
        match (old_entry, new_entry) {
            (Some((at, line, _)), Some(new)) => {
                edits.replace(item.at + at..item.at + at + lines::without_end(line).len(), new)
            }
            (Some((at, line, _)), None) => {
                // New notes go into the entry's section, which must then stay.
                let old = if notes.is_empty() { place_of_entry(item.text, at, line) } else { at..at + line.len() };
                edits.replace(item.at + old.start..item.at + old.end, "");
            }
            (None, new) => notes.extend(new),
        }
        add_notes(item, &notes, source, edits);
    }

    fn other_value(&self, item: &Item, name: &str) -> Option<String> {
        keys(item.text).0.iter().find(|key| item.is_named(key.name, name)).map(|key| one_line(&key.words()))
    }

    fn set(&self, item: &Item, name: &str, value: &str, source: &[u8], edits: &mut Edits) -> bool {
        let ((keys, span), words) = (keys(item.text), item.words());
        let (field, old) = (words.field(name.as_bytes()), keys.iter().find(|key| item.is_named(key.name, name)));
        let status = keys.iter().find(|key| words.field(key.name) == Some(Field::Status)).map(Key::words);
        let value = match field {
            _ if values::is_nothing(value) => String::new(),
            Some(Field::Priority) => priority_value(value, &status.unwrap_or_default(), words).to_owned(),
            _ => one_line(value),
        };
        let eol = line_end(source);
        let is_list =
            field == Some(Field::Deps) || old.is_some_and(|key| matches!(key.value(), Some(yaml::Value::List(_))));
        let new = match old {
            _ if is_list => {
                let members: Vec<String> =
                    value.split(',').map(str::trim).filter(|each| !each.is_empty()).map(yaml::scalar).collect();
                let kept =
                    old.and_then(|key| key.with_members(&members.iter().map(String::as_bytes).collect::<Vec<_>>()));
                kept.unwrap_or_else(|| {
                    let listed: String = members.iter().map(|each| format!("{eol}  - {each}")).collect();
                    let list = if members.is_empty() { " []" } else { &listed };
                    let below = old.into_iter().flat_map(|key| key.text.lines_with_terminator().skip(1));
                    let comments: Vec<u8> = below.filter(|line| line.starts_with(b"#")).flatten().copied().collect();
                    [old.map_or(&b"dependencies"[..], |key| key.name), b":", list.as_bytes(), eol.as_bytes(), &comments]
                        .concat()
                })
            }
            Some(key) => key.with_value(&value),
            None if value.is_empty() => return true,
            None => format!("{}: {}{eol}", item.name_for(name).to_lowercase(), yaml::scalar(&value)).into_bytes(),
        };
        let place = old.map_or(span.end..span.end, |key| key.at..key.at + key.text.len());
        edits.replace(item.at + place.start..item.at + place.end, new);
        true
    }

    fn with_body(&self, item: &Item, lines: &[String], source: &[u8]) -> Vec<u8> {
        let (eol, mut edits) = (line_end(source), Edits::default());
        let text = lines.join(eol);
        match yaml::front_matter(item.text).filter(|_| has_tools_status(item)) {
            Some((_, end)) => edits.insert_below(source, item.at + end, section(DESCRIPTION, &text, eol).as_bytes()),
            None => edits.insert_below(source, item.at + item.text.len(), format!("{eol}{text}").as_bytes()),
        }
        edits.apply(source)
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
        let (keys, _) = keys(model.map_or(b"", |item| item.text));
        let id = id.map_or(String::new(), |id| {
            match model.is_some_and(|item| item.id.as_str().contains(char::is_lowercase)) {
                true => id.as_str().to_lowercase(),
                false => id.to_string(),
            }
        });
        let old =
            keys.iter().find(|key| words.field(key.name) == Some(Field::Status)).map(Key::words).unwrap_or_default();
        let spelled = |status: Status| status_value(&old, &status.into(), words);
        let status = draft.status(words);
        let value = spelled(status.clone()).or_else(|| spelled(Status::Ready)).unwrap_or_default();
        let mut lines = vec!["---".to_owned()];
        let mut add = |name: &str, value: Option<&str>| {
            lines.extend(value.map(|value| format!("{name}: {}", yaml::scalar(&one_line(value)))))
        };
        add("id", Some(&id));
        add("title", Some(&draft.title));
        add("status", Some(&value));
        add("created_date", named(&keys, "created_date").map(|_| now.rfc3339()[..16].replace('T', " ")).as_deref());
        add("priority", draft.priority.as_deref().map(|typed| priority_value(typed, &old, words)));
        add("effort", draft.effort.as_deref());
        add("lock", named(&keys, "lock").map(|_| values::FREE));
        lines.push(if draft.deps.is_empty() { "dependencies: []" } else { "dependencies:" }.into());
        lines.extend(draft.deps.iter().map(|id| format!("  - {}", yaml::scalar(id.as_str()))));
        lines.push("---".into());
        if draft.status.is_some() && spelled(status.clone()).is_none() {
            let entry = section(NOTES, &format!("{ENTRY}{}", inline(status.as_str())), "\n");
            lines.extend(entry.lines().map(String::from));
        }
        let (eol, path) = (line_end(document.source), document.file.path);
        let joint = if path.file_name().is_some_and(|name| name.contains(" - ")) { " - " } else { "-" };
        let title = plain_words(&draft.title).join("-");
        let name = format!("{}{joint}{:.60}.md", id.to_lowercase(), if title.is_empty() { "task" } else { &title });
        Filed {
            path: if model.is_some() { crate::values::text::sibling(path, &name) } else { path.to_owned() },
            text: (lines.join(eol) + eol).into_bytes(),
        }
    }

    fn split<'i>(&self, item: &'i Item) -> Parts<'i> {
        let (keys, span) = keys(item.text);
        Parts { heading: &item.text[..span.start], keys, body: &item.text[span.end..], ..Parts::default() }
    }
}
