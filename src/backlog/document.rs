//! A backlog file cut into items and the text around them.

use bstr::ByteSlice;
use camino::Utf8PathBuf;
use rustc_hash::FxHashMap;

use super::{File, Item, LayoutName, Line, Lines, Vocabulary, lines};
use crate::values::ItemId;

/// The BOM, each block's lead and text in order, and the tail add up to the source, byte for byte.
#[derive(Debug)]
pub struct Document<'a> {
    pub source: &'a [u8],
    pub blocks: Vec<Block<'a>>,
    /// The blank lines and rules after the last block.
    pub tail: &'a [u8],
    /// The items that are no blocks, but rows within one.
    pub rows: Vec<Item<'a>>,
    pub left_out: Vec<LeftOut>,
    pub(super) file: File<'a>,
}

#[derive(Debug)]
pub struct Block<'a> {
    /// The blank lines and rules before the block, which belong to no item.
    pub lead: &'a [u8],
    pub part: Part<'a>,
}

#[derive(Debug)]
pub enum Part<'a> {
    /// What lies outside items, cut at each heading. `at` is its offset in the source.
    Text {
        at: usize,
        text: &'a [u8],
    },
    Item(Item<'a>),
}

impl<'a> Part<'a> {
    pub fn text(&self) -> &'a [u8] {
        match self {
            Part::Text { text, .. } => text,
            Part::Item(item) => item.text,
        }
    }

    pub fn item(&self) -> Option<&Item<'a>> {
        match self {
            Part::Item(item) => Some(item),
            Part::Text { .. } => None,
        }
    }
}

/// Where `text` ends once blank lines are taken off its end, and rules that lie past its first `own` bytes.
fn content_length(text: &[u8], own: usize) -> usize {
    let mut end = text.len();
    for line in text.lines_with_terminator().rev() {
        if !(lines::is_blank(line) || (end - line.len() >= own && lines::is_rule(line))) {
            break;
        }
        end -= line.len();
    }
    end
}

impl<'a> Document<'a> {
    pub(super) fn cut(file: File<'a>, Found { starts, rows, left_out, .. }: Found<'a>) -> Self {
        let (source, mut previous_end) = (file.source, file.start);
        let mut blocks = Vec::with_capacity(starts.len() + 1);
        let mut starts = [(file.start, None)].into_iter().chain(starts).peekable();
        while let Some((at, item)) = starts.next() {
            let text = &source[at..starts.peek().map_or(source.len(), |next| next.0)];
            // The `---` under a heading or after front matter is an item's own.
            let own = item.as_ref().map_or(0, |item| item.text.len());
            let text = &text[..content_length(text, own)];
            if !text.is_empty() {
                let part = item.map_or(Part::Text { at, text }, |item| Part::Item(Item { text, ..item }));
                blocks.push(Block { lead: &source[previous_end..at], part });
                previous_end = at + text.len();
            }
        }
        Document { source, blocks, tail: &source[previous_end..], rows, left_out, file }
    }

    /// The layouts that its items have.
    pub fn layouts(&self) -> Vec<LayoutName> {
        LayoutName::ALL.into_iter().filter(|layout| self.items_in(*layout).next().is_some()).collect()
    }

    /// The layout that a new item gets: the one that the settings force, or else that of most items.
    pub fn layout(&self) -> LayoutName {
        let commonest = || self.layouts().into_iter().rev().max_by_key(|layout| self.items_in(*layout).count());
        self.file.format.layout_of(self.file.path).or_else(commonest).unwrap_or(LayoutName::Headings)
    }

    pub(super) fn items_in(&self, layout: LayoutName) -> impl DoubleEndedIterator<Item = &Item<'a>> + Clone {
        self.items().filter(move |item| item.layout == layout)
    }

    pub fn items(&self) -> impl DoubleEndedIterator<Item = &Item<'a>> + Clone {
        self.blocks.iter().filter_map(|block| block.part.item()).chain(&self.rows)
    }

    pub fn by_id(&self) -> FxHashMap<&ItemId, Vec<&Item<'a>>> {
        let mut items: FxHashMap<_, Vec<_>> = FxHashMap::default();
        self.items().for_each(|item| items.entry(&item.id).or_default().push(item));
        items
    }

    pub fn find(&self, id: &ItemId) -> Option<&Item<'a>> {
        self.items().filter(|item| item.id == *id).min_by_key(|item| item.standing)
    }

    /// The offsets of the outermost list entries that have no box, and are no part of an item.
    pub fn other_entries(&self) -> Vec<usize> {
        let is_plain = |line: &Line| line.opens_entry() && line.text.first() != Some(&b' ') && line.task().is_none();
        self.texts().flat_map(|(at, text)| Lines::of(text).filter(is_plain).map(move |line| at + line.at)).collect()
    }

    /// What lies outside items, each stretch with its offset.
    pub(super) fn texts(&self) -> impl Iterator<Item = (usize, &'a [u8])> {
        self.blocks.iter().filter_map(|block| match block.part {
            Part::Text { at, text } => Some((at, text)),
            Part::Item(_) => None,
        })
    }

    /// Where the last block ends.
    pub(super) fn end(&self) -> usize {
        self.source.len() - self.tail.len()
    }

    /// Whether a table's row is an item, and not the summary of one.
    pub fn has_row_at(&self, at: usize) -> bool {
        self.rows.binary_search_by_key(&at, |row| row.at).is_ok()
    }

    /// What the words outside items mean: the same as in the first item.
    pub fn words(&self) -> Vocabulary<'a> {
        self.file.words(self.items().next().is_none_or(Item::is_strict))
    }
}

/// A file with the new item in it.
pub struct Filed {
    pub path: Utf8PathBuf,
    pub text: Vec<u8>,
}

/// Something that looks like a task, and is none.
#[derive(Debug)]
pub struct LeftOut {
    pub at: usize,
    pub why: String,
}

#[derive(Default)]
pub struct Found<'a> {
    /// Where each item or stretch of other text starts. It runs to the next.
    pub starts: Vec<(usize, Option<Item<'a>>)>,
    /// Items that are rows within such text.
    pub rows: Vec<Item<'a>>,
    pub left_out: Vec<LeftOut>,
    /// Whether the items may be a chance likeness, so that any others in the file are believed first.
    pub is_doubtful: bool,
}

impl<'a> Found<'a> {
    /// An item that is the whole file.
    pub fn only(item: Item<'a>) -> Self {
        Found { starts: vec![(item.at, Some(item))], ..Found::default() }
    }

    pub fn items(&self) -> impl Iterator<Item = &Item<'a>> {
        self.starts.iter().filter_map(|(_, item)| item.as_ref()).chain(&self.rows)
    }

    pub fn items_mut(&mut self) -> impl Iterator<Item = &mut Item<'a>> {
        self.starts.iter_mut().filter_map(|(_, item)| item.as_mut()).chain(&mut self.rows)
    }

    /// Whether an offset lies outside the items. A box or a table in one is only its text.
    pub fn is_free(&self, at: usize) -> bool {
        self.starts[..self.starts.partition_point(|(start, _)| *start <= at)]
            .last()
            .is_none_or(|(_, item)| item.is_none())
    }

    pub fn has_items(&self) -> bool {
        self.items().next().is_some()
    }
}
