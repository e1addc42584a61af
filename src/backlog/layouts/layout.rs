//! What every layout can do, and what they share.

use crate::backlog::lines::inline;
use crate::backlog::reading::Reading;
use crate::backlog::source::File;
use crate::backlog::{Document, Draft, Edits, Field, Filed, Item, LayoutName, Numbering, Parts, Rewrite};
use crate::values::text::line_end;
use crate::values::{self, ItemId, Status, Time};

pub(in crate::backlog) trait Layout {
    fn read<'i>(&self, item: &'i Item) -> Reading<'i>;

    /// `source` is the text that the item was found in.
    fn write(&self, item: &Item, rewrite: &Rewrite, source: &[u8], edits: &mut Edits);

    /// For a layout that can do both in one pass.
    fn read_and_split<'i>(&self, item: &'i Item) -> (Reading<'i>, Parts<'i>) {
        (self.read(item), self.split(item))
    }

    /// The value of a field that means nothing to backlock.
    fn other_value(&self, item: &Item, name: &str) -> Option<String>;

    /// The names and values of the fields that stand apart from the body, and mean nothing to backlock.
    fn other_fields(&self, item: &Item, Parts { keys, fields, .. }: &Parts) -> Vec<(String, String)> {
        let is_header = |index: usize| fields.lines.get(index + 1).is_some_and(|next| next.is_delimiter());
        let in_block =
            fields.lines.iter().enumerate().filter(|(index, line)| line.field.is_none() && !is_header(*index));
        let is_other = |name: &[u8]| item.words().field(name).is_none() && name != b"id" && name != b"title";
        let keys = keys.iter().filter(|key| is_other(key.name));
        let all = keys.map(|key| (key.name, crate::values::text::one_line(&key.words())));
        let all = all.chain(in_block.map(|(_, line)| (line.name(), line.value().into_owned())));
        all.map(|(name, value)| (String::from_utf8_lossy(name).into_owned(), value)).collect()
    }

    /// Sets any field but the Lock, the Status and the Test to a user's text. Says whether there is a place for it.
    fn set(&self, item: &Item, name: &str, value: &str, source: &[u8], edits: &mut Edits) -> bool;

    /// The source with these lines as the body of an item that has none.
    fn with_body(&self, item: &Item, lines: &[String], source: &[u8]) -> Vec<u8> {
        let margin = item.parts().margin.unwrap_or_default();
        let indented = |line: &str| {
            if line.is_empty() { margin.trim_ascii_end().to_vec() } else { [margin, line.as_bytes()].concat() }
        };
        let lines: Vec<Vec<u8>> = [""].into_iter().chain(lines.iter().map(String::as_str)).map(indented).collect();
        let mut edits = Edits::default();
        edits.insert_below(source, item.at + item.text.len(), &lines.join(line_end(source).as_bytes()));
        edits.apply(source)
    }

    /// `id` is what [`Layout::numbering`] asked for.
    fn add(&self, document: &Document, id: Option<&ItemId>, draft: &Draft, now: Time) -> Filed;

    fn split<'i>(&self, item: &'i Item) -> Parts<'i>;

    fn numbering(&self, document: &Document) -> Numbering {
        Numbering::Like(document.last_counted().and_then(|item| item.id.serial()))
    }

    /// How the document's other items spell a status that `item` is to get.
    fn spelling(&self, document: &Document, item: &Item, status: &Status) -> Option<Vec<u8>> {
        item.words().commonest(status, written_statuses(document).into_iter()).map(<[u8]>::to_vec)
    }

    /// What an item that is struck through counts as, unless it says how it was closed.
    fn struck_status(&self) -> Status {
        Status::Done
    }
}

/// The value of each item's Status field.
pub fn written_statuses<'d>(document: &'d Document) -> Vec<&'d [u8]> {
    document.items().filter_map(|item| Some(item.read().get(Field::Status)?.written)).collect()
}

/// The fields that a rewrite sets, each as it is to be written in place of its `old` value.
pub fn new_values<'a>(
    rewrite: &Rewrite,
    status: Option<Vec<u8>>,
    old: impl Fn(Field) -> &'a [u8],
) -> impl Iterator<Item = (Field, Vec<u8>)> {
    let values = [
        (Field::Status, status),
        (Field::Test, rewrite.test.as_deref().map(|test| quoted_like(old(Field::Test), inline(test)))),
        (Field::Deps, rewrite.deps.clone()),
        (Field::Lock, rewrite.lock.as_ref().map(|lock| quoted_like(old(Field::Lock), values::written(lock.held())))),
    ];
    values.into_iter().filter_map(|(field, value)| Some((field, value?)))
}

/// A new value in the backticks that the old one has.
pub fn quoted_like(old: &[u8], value: String) -> Vec<u8> {
    let is_code = crate::backlog::fields::without_backticks(old).len() < old.len() && !value.contains('`');
    if is_code { format!("`{value}`") } else { value }.into_bytes()
}

/// The Status of an item that states none: what its surroundings imply, or else `ready`, and `in-progress` while it has
/// a holder. An empty box says that the work is not finished, whatever stands around it.
fn unstated(item: &Item, is_held: bool) -> Status {
    let has_box = item.layout == LayoutName::Tasks && !item.is_bullet();
    match item.implied().filter(|status| !(has_box && status.is_closed())) {
        Some(status) if !(is_held && status.is_unstarted()) => status.clone(),
        _ if is_held => Status::InProgress,
        _ => Status::Ready,
    }
}

pub(super) fn assumed_status(item: &Item, reading: &Reading) -> Status {
    unstated(item, reading.text(Field::Lock).contains('@'))
}

/// Whether the item will be taken to have this Status with none written.
pub fn is_assumed(status: &Status, item: &Item, rewrite: &Rewrite) -> bool {
    *status == unstated(item, rewrite.leaves_held(item))
}

/// Adds a new item at the end of the file, in a section of its own, where every other is for finished or deferred work.
pub fn in_new_section(document: &Document, level: usize, item: &[u8], edits: &mut Edits) {
    let (source, eol) = (document.source, line_end(document.source));
    let heading = format!("{eol}{} Open{eol}{eol}", "#".repeat(level));
    edits.insert_below(source, source.len() - document.tail.len(), &[heading.as_bytes(), item].concat());
}

/// A word in `text` as a local ID of the file, if it is one.
pub fn local_id(file: File, word: &str) -> Option<ItemId> {
    values::id::is_local(word).then(|| ItemId::local(file.scope, word))
}
