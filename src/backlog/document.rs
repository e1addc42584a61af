//! A backlog file cut into items and the text around them.

use std::sync::Arc;

use bstr::ByteSlice;
use camino::Utf8Path;
use rustc_hash::FxHashMap;

use super::layouts::{self, File, Found, Layout};
use super::{Format, Item, Vocabulary, lines};
use crate::values::ItemId;
use crate::values::text::{self, NotText};

/// The BOM, each block's lead and text in order, and the tail add up to the source, byte for byte.
#[derive(Debug)]
pub struct Document<'a> {
    pub source: &'a [u8],
    pub blocks: Vec<Block<'a>>,
    /// The blank lines and rules after the last block.
    pub tail: &'a [u8],
    /// The items that are no blocks, but rows within one.
    pub rows: Vec<Item<'a>>,
    pub(super) layout: &'static dyn Layout,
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
    while end > 0 {
        let start = text[..end - 1].rfind_byte(b'\n').map_or(0, |at| at + 1);
        let line = &text[start..end];
        if !(lines::is_blank(line) || (start >= own && lines::is_rule(line))) {
            break;
        }
        end = start;
    }
    end
}

impl<'a> Document<'a> {
    /// `path` gives a name to items that have no ID of their own.
    pub fn parse(source: &'a [u8], path: &'a Utf8Path, format: &'a Arc<Format>) -> Result<Self, NotText> {
        text::check(source)?;
        let file = File::new(source, path, format);
        let (layout, found) = layouts::choose(file);
        Ok(Document::cut(file, layout, found))
    }

    /// Versions of one file, all in the first layout that any of them has, so that they can be compared part by part.
    pub fn in_one_layout<const N: usize>(versions: [Self; N]) -> [Self; N] {
        let with_items = versions.iter().filter(|version| version.items().next().is_some());
        let Some(layout) = with_items.map(|version| version.layout).min_by_key(|layout| layouts::rank(*layout)) else {
            return versions;
        };
        versions.map(|version| match version.layout.name() == layout.name() {
            true => version,
            false => Document::cut(version.file, layout, layout.find(version.file)),
        })
    }

    fn cut(file: File<'a>, layout: &'static dyn Layout, Found { starts, rows, .. }: Found<'a>) -> Self {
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
        Document { source, blocks, tail: &source[previous_end..], rows, layout, file }
    }

    /// The layout's name, as settings and `init` have it.
    pub fn layout(&self) -> &'static str {
        self.layout.name()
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

    /// What the words outside items mean: the same as in the first item.
    pub fn words(&self) -> Vocabulary<'a> {
        self.file.words(self.items().next().is_none_or(Item::is_strict))
    }
}
