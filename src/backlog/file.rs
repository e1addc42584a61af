//! One version of a backlog file, owned so that it can be kept.

use std::cell::OnceCell;
use std::rc::Rc;
use std::sync::Arc;

use camino::{Utf8Path, Utf8PathBuf};
use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::entry::doubted;
use super::{Document, Entry, Format, Item, Part, Standing, foremost};
use crate::values::text::NotText;
use crate::values::{ItemId, Status};

#[derive(Debug)]
pub struct BacklogFile {
    pub path: Utf8PathBuf,
    pub source: Vec<u8>,
    /// Why the file could not be read. It then has no items.
    pub fault: Option<NotText>,
    format: Arc<Format>,
    /// Each item without its text, and that text's length.
    outlines: Vec<(Item<'static>, usize)>,
    /// The outlines in ID order, once an item has been looked for.
    by_id: OnceCell<Vec<usize>>,
    line_ends: OnceCell<Vec<usize>>,
}

/// An item and the file that it is in.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Placed {
    pub file: Utf8PathBuf,
    /// The item's offset in that file.
    pub at: usize,
    pub line: usize,
    pub entry: Entry,
}

impl Placed {
    /// Keeps the copies of an item that count, an open one first, so that a finished namesake cannot make it done. If a
    /// row in another file calls an open item finished, the item is in doubt.
    pub fn keep_foremost(copies: &mut Vec<Rc<Placed>>) {
        let is_closed = |placed: &Placed| placed.entry.unit.status.is_closed() && !placed.entry.is_strict;
        let row = copies.iter().find(|placed| placed.entry.standing == Standing::Row && is_closed(placed)).cloned();
        foremost(copies, |placed| placed.entry.standing);
        copies.sort_by_key(|placed| is_closed(placed));
        if let (Some(row), [only]) = (row, &mut copies[..])
            && only.entry.unit.status == Status::Ready
            && !only.entry.is_strict
        {
            let place = format!("{}:{}", row.file, row.line);
            Rc::make_mut(only).entry.doubt = Some(doubted(&row.entry.unit.status, &place));
        }
    }
}

impl BacklogFile {
    pub fn new(path: &Utf8Path, source: Vec<u8>, format: &Arc<Format>) -> Self {
        match Document::parse(&source, path, format).map(outlines) {
            Ok(outlines) => BacklogFile { source, outlines, ..BacklogFile::empty(path, None, format) },
            Err(why) => BacklogFile::empty(path, Some(why), format),
        }
    }

    pub fn empty(path: &Utf8Path, fault: Option<NotText>, format: &Arc<Format>) -> Self {
        BacklogFile {
            path: path.to_owned(),
            source: Vec::new(),
            fault,
            format: Arc::clone(format),
            outlines: Vec::new(),
            by_id: OnceCell::new(),
            line_ends: OnceCell::new(),
        }
    }

    pub fn document(&self) -> Result<Document<'_>, NotText> {
        self.fault.map_or_else(|| Document::parse(&self.source, &self.path, &self.format), Err)
    }

    pub fn count(&self) -> usize {
        self.outlines.len()
    }

    fn text_of(&self, index: usize) -> &[u8] {
        let (outline, length) = &self.outlines[index];
        &self.source[outline.at..outline.at + length]
    }

    /// Whether an item is just as one of another version is.
    pub fn has_same(&self, index: usize, other: &BacklogFile, other_index: usize) -> bool {
        let (own, others) = (&self.outlines[index].0, &other.outlines[other_index].0);
        self.text_of(index) == other.text_of(other_index)
            && own.id == others.id
            && own.annex().eq(others.annex())
            && own.surroundings() == others.surroundings()
    }

    pub fn item(&self, index: usize) -> Item<'_> {
        self.outlines[index].0.over(self.text_of(index))
    }

    pub fn items(&self) -> impl Iterator<Item = Item<'_>> {
        (0..self.outlines.len()).map(|index| self.item(index))
    }

    pub fn ids(&self) -> impl Iterator<Item = &ItemId> + Clone {
        self.outlines.iter().map(|(outline, _)| &outline.id)
    }

    /// Each item that has a parent, and that parent.
    pub fn children(&self) -> impl Iterator<Item = (&ItemId, &ItemId)> {
        self.outlines.iter().filter_map(|(outline, _)| Some((&outline.id, outline.parent()?)))
    }

    /// The items with this ID, the foremost first: one, unless the ID was filed twice or has been struck through.
    pub fn find(&self, id: &ItemId) -> impl Iterator<Item = Item<'_>> {
        let id_at = |index: &usize| &self.outlines[*index].0.id;
        let order = |index: &usize| (id_at(index), self.outlines[*index].0.standing);
        let by_id = self.by_id.get_or_init(|| (0..self.count()).sorted_by_key(order).collect());
        let from = &by_id[by_id.partition_point(|index| id_at(index) < id)..];
        from.iter().take_while(move |index| id_at(index) == id).map(|index| self.item(*index))
    }

    /// The item that starts at an offset.
    pub fn item_at(&self, at: usize) -> Option<Item<'_>> {
        self.outlines.binary_search_by_key(&at, |(outline, _)| outline.at).ok().map(|index| self.item(index))
    }

    /// The item that has a 1-based line.
    pub fn item_on_line(&self, line: usize) -> Option<Item<'_>> {
        let index = self.outlines.partition_point(|(outline, _)| self.line_at(outline.at) <= line).checked_sub(1)?;
        Some(self.item(index)).filter(|item| line <= self.line_at(item.end() - 1))
    }

    /// The 1-based number of the line at an offset.
    pub fn line_at(&self, offset: usize) -> usize {
        let ends = self.line_ends.get_or_init(|| memchr::memchr_iter(b'\n', &self.source).collect());
        ends.partition_point(|end| *end < offset) + 1
    }

    pub fn place(&self, item: &Item) -> Placed {
        Placed { file: self.path.clone(), at: item.at, line: self.line_at(item.at), entry: Entry::of(item) }
    }

    pub fn placed(&self) -> impl Iterator<Item = Placed> {
        self.items().map(|item| self.place(&item))
    }
}

fn outlines(document: Document) -> Vec<(Item<'static>, usize)> {
    let items = document.blocks.into_iter().filter_map(|block| match block.part {
        Part::Item(item) => Some(item),
        Part::Text { .. } => None,
    });
    let outline = |item: Item| {
        let length = item.text.len();
        (Item { text: b"", ..item }, length)
    };
    items.chain(document.rows).map(outline).collect()
}
