//! What every layout can do, and what they share.

use crate::backlog::fields::without_backticks;
use crate::backlog::lines::inline;
use crate::backlog::{Document, Draft, Edits, Field, FieldLine, File, Filed, Item, Numbering, Parts, Reading, Rewrite};
use crate::values::text::line_end;
use crate::values::{self, ItemId, Status, Time};

/// `source` is always the text that the item was found in.
pub(in crate::backlog) trait Layout {
    /// The Status is `Unset` where the item states none.
    fn read<'i>(&self, item: &'i Item) -> Reading<'i>;

    fn split<'i>(&self, item: &'i Item) -> Parts<'i>;

    /// For a layout that can do both in one pass.
    fn read_and_split<'i>(&self, item: &'i Item) -> (Reading<'i>, Parts<'i>) {
        (self.read(item), self.split(item))
    }

    /// The value of a field that means nothing to backlock.
    fn other_value(&self, item: &Item, name: &str) -> Option<String>;

    /// The names and values of the fields that stand apart from the body, and mean nothing to backlock.
    fn other_fields<'i>(&self, _: &'i Item, parts: &Parts<'i>) -> Vec<(Vec<u8>, String)> {
        let lines = &parts.fields.lines;
        let is_header = |index: usize| lines.get(index + 1).is_some_and(FieldLine::is_delimiter);
        let others = lines.iter().enumerate().filter(|(index, line)| line.field.is_none() && !is_header(*index));
        others.map(|(_, line)| (line.name().into(), line.value().into())).collect()
    }

    fn write(&self, item: &Item, rewrite: &Rewrite, source: &[u8], edits: &mut Edits);

    /// Sets any field but the Lock, the Status and the Test to a user's text. Says whether there is a place for it.
    fn set(&self, item: &Item, name: &str, value: &str, source: &[u8], edits: &mut Edits) -> bool;

    /// Adds these lines as the body of an item that has none.
    fn add_body(&self, item: &Item, lines: &[String], source: &[u8], edits: &mut Edits) {
        let margin = &*item.context.margin;
        let indented = |line: &str| {
            if line.is_empty() { margin.trim_ascii_end().to_vec() } else { [margin, line.as_bytes()].concat() }
        };
        let lines = [""].into_iter().chain(lines.iter().map(String::as_str)).map(indented);
        edits.insert_below(source, item.end(), &bstr::join(line_end(source), lines));
    }

    /// `id` is what [`Layout::numbering`] asked for.
    fn add(&self, document: &Document, id: Option<&ItemId>, draft: &Draft, now: Time) -> Filed;

    fn numbering(&self, document: &Document) -> Numbering {
        Numbering::Like(document.last_counted().and_then(|item| item.id.serial()))
    }

    /// How the document's other items spell a status that `item` is to get.
    fn spelling(&self, document: &Document, item: &Item, status: &Status) -> Option<Vec<u8>> {
        item.words().commonest(status, written_statuses(document).into_iter()).map(<[u8]>::to_vec)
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

/// The lines that get a field's new value. A Lock typed twice is one lock; a second Status or Test may be someone's text.
pub fn lines_to_set<'a>(lines: impl Iterator<Item = FieldLine<'a>>, field: Field) -> Vec<FieldLine<'a>> {
    lines.filter(|line| line.field == Some(field)).take(if field == Field::Lock { usize::MAX } else { 1 }).collect()
}

/// A new value in the backticks that the old one has.
pub fn quoted_like(old: &[u8], value: String) -> Vec<u8> {
    let is_code = without_backticks(old).len() < old.len() && !value.contains('`');
    if is_code { format!("`{value}`") } else { value }.into_bytes()
}

/// Adds the text of a new item at `end`, after a `gap`. If its `model` is among finished or deferred work, it gets a
/// section of its own at the end of the file instead.
pub fn insert_item(document: &Document, model: Option<&Item>, end: usize, gap: &[u8], text: &[u8], edits: &mut Edits) {
    let (source, eol) = (document.source, line_end(document.source));
    if let Some(level) = model.and_then(|item| item.context.set_aside) {
        let heading = format!("{eol}{} Open{eol}{eol}", "#".repeat(level));
        edits.insert_below(source, document.end(), &[heading.as_bytes(), text].concat());
    } else if document.blocks.is_empty() {
        edits.replace(end..end, text);
    } else {
        edits.insert_below(source, end, &[gap, text].concat());
    }
}

/// A word in `text` as a local ID of the file, if it is one.
pub fn local_id(file: File, word: &str) -> Option<ItemId> {
    values::id::is_local(word).then(|| ItemId::local(file.scope, word))
}
