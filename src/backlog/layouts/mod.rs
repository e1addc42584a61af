//! The ways in which teams write their items. A layout finds them in a file, reads and sets their fields, adds one, and
//! splits one for the merge. Nothing outside this folder knows which layout it has; another is one more file, and an
//! entry in [`LAYOUTS`].

mod front_matter;
mod headings;
mod rows;
mod tasks;

use std::fmt::Debug;
use std::sync::Arc;

use camino::Utf8Path;

use super::edit::inline;
use super::item::{Parts, Reading};
use super::{Document, Draft, Edits, Field, Filed, Format, Item, Numbering, Rewrite, Vocabulary, yaml};
use crate::values::text::{line_end, without_bom};
use crate::values::{self, ItemId, Status, Time};

/// In the order in which they are tried.
pub const LAYOUTS: [&dyn Layout; 4] = [&front_matter::FrontMatter, &headings::Headings, &rows::Rows, &tasks::Tasks];

pub(in crate::backlog) trait Layout: Debug + Sync {
    fn name(&self) -> &'static str;

    fn find<'a>(&self, file: File<'a>) -> Found<'a>;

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

#[derive(Clone, Copy, Debug)]
pub struct File<'a> {
    pub source: &'a [u8],
    /// The offset after the BOM.
    pub start: usize,
    pub path: &'a Utf8Path,
    pub format: &'a Arc<Format>,
}

#[derive(Default)]
pub struct Found<'a> {
    /// Where each item or stretch of other text starts. It runs to the next.
    pub starts: Vec<(usize, Option<Item<'a>>)>,
    /// Items that are rows within such text.
    pub rows: Vec<Item<'a>>,
    /// Whether the items may be a chance likeness, so that a later layout which finds some is believed first.
    pub is_doubtful: bool,
}

impl<'a> File<'a> {
    pub fn new(source: &'a [u8], path: &'a Utf8Path, format: &'a Arc<Format>) -> Self {
        File { source, start: source.len() - without_bom(source).len(), path, format }
    }

    /// Where the Markdown starts, after any front matter.
    pub fn body(&self) -> usize {
        self.start + yaml::front_matter(&self.source[self.start..]).map_or(0, |(_, end)| end)
    }

    pub fn words(&self, is_strict: bool) -> Vocabulary<'a> {
        Vocabulary { format: self.format, is_strict }
    }
}

impl Found<'_> {
    fn has_items(&self) -> bool {
        !self.rows.is_empty() || self.starts.iter().any(|(_, item)| item.is_some())
    }
}

pub fn rank(layout: &dyn Layout) -> Option<usize> {
    LAYOUTS.iter().position(|each| each.name() == layout.name())
}

/// The first layout that fits. A file with no items gets headings, as do archives whatever they hold.
pub fn choose(file: File<'_>) -> (&'static dyn Layout, Found<'_>) {
    let by_name = super::is_archive(file.path).then_some(&headings::Headings as &dyn Layout);
    if let Some(layout) = file.format.layout_of(file.path).or(by_name) {
        return (layout, layout.find(file));
    }
    let mut doubtful = None;
    for (layout, found) in LAYOUTS.into_iter().map(|layout| (layout, layout.find(file))) {
        match found.has_items() {
            true if !found.is_doubtful => return (layout, found),
            true => doubtful = doubtful.or(Some((layout, found))),
            false => {}
        }
    }
    doubtful.unwrap_or_else(|| (&headings::Headings, headings::Headings.find(file)))
}

/// The value of each item's Status field.
fn written_statuses<'d>(document: &'d Document) -> Vec<&'d [u8]> {
    document.items().filter_map(|item| Some(item.read().get(Field::Status)?.written)).collect()
}

/// The fields that a rewrite sets, each as it is to be written in place of its `old` value.
fn new_values<'a>(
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
fn quoted_like(old: &[u8], value: String) -> Vec<u8> {
    let is_code = super::fields::without_backticks(old).len() < old.len() && !value.contains('`');
    if is_code { format!("`{value}`") } else { value }.into_bytes()
}

/// Where nothing says otherwise an item is ready, and in progress while it has a holder.
fn assumed_status(reading: &Reading) -> Status {
    if reading.text(Field::Lock).contains('@') { Status::InProgress } else { Status::Ready }
}

/// Whether the item will be taken to have this Status with none written.
fn is_assumed(status: &Status, item: &Item, rewrite: &Rewrite) -> bool {
    *status == if rewrite.leaves_held(item) { Status::InProgress } else { Status::Ready }
}

/// A word in `text` as a local ID of the file, if it is one.
fn local_id(file: File, word: &str) -> Option<ItemId> {
    values::id::is_local(word).then(|| ItemId::local(file.path, word))
}
