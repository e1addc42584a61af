//! The blocks of a file's three versions, and which of them are the same one.

use std::borrow::Cow;

use camino::Utf8Path;
use rustc_hash::FxHashSet;

use super::Sides;
use super::keyed::{self, Pairing, Rules, Slot};
use crate::backlog::lookup::looks_like_an_id;
use crate::backlog::summary::SummaryRow;
use crate::backlog::{Document, Item, lines};
use crate::model::identity::{Features, successors};
use crate::values::ItemId;

/// A block of one version.
pub struct Piece<'a> {
    pub lead: &'a [u8],
    pub text: &'a [u8],
    pub item: Option<&'a Item<'a>>,
    /// The item before it, by which a renamed section or a reworded task is known again.
    follows: Option<&'a Item<'a>>,
    /// The index of the task that it is indented under, and the heading of its section.
    pub outer: Option<usize>,
    section: &'a [u8],
}

pub type Pieces<'p, 'a> = Sides<Option<&'p Piece<'a>>>;

pub fn texts<'a>(pieces: Pieces<'_, 'a>) -> Sides<&'a [u8]> {
    pieces.map(|piece| piece.map_or(&b""[..], |piece| piece.text))
}

pub fn of<'a>(documents: Sides<&'a Document<'a>>) -> Sides<Vec<Piece<'a>>> {
    let first_items = documents.map(|document| document.items().next()).all();
    let file_item = first_items.into_iter().flatten().next();
    match file_item.filter(|_| first_items.into_iter().flatten().all(Item::is_file)) {
        Some(item) => documents.map(|document| Piece::whole(document, item)),
        None => documents.map(Piece::all_in),
    }
}

impl<'a> Piece<'a> {
    fn all_in(document: &'a Document<'a>) -> Vec<Self> {
        let mut pieces = Vec::with_capacity(document.blocks.len());
        let (mut follows, mut section, mut open) = (None, &b""[..], Vec::new());
        for block in &document.blocks {
            let item = block.part.item();
            open.truncate(item.map_or(open.len(), Item::depth));
            let piece = Piece {
                lead: block.lead,
                text: block.part.text(),
                item,
                follows,
                outer: item.and(open.last().copied()),
                section,
            };
            section = if item.is_none() && !piece.halves().0.is_empty() { piece.halves().0 } else { section };
            open.extend(item.map(|_| pieces.len()));
            follows = item.or(follows);
            pieces.push(piece);
        }
        pieces
    }

    /// A whole file as the one item that another version of it is.
    fn whole(document: &'a Document<'a>, item: &'a Item<'a>) -> Vec<Self> {
        let text = &document.source[..document.source.len() - document.tail.len()];
        let item = document.items().next().or(Some(item));
        Vec::from_iter((!text.is_empty()).then_some(Piece {
            lead: b"",
            text,
            item,
            follows: None,
            outer: None,
            section: b"",
        }))
    }

    /// The heading that it starts with, if any, and what is below that.
    fn halves(&self) -> (&'a [u8], &'a [u8]) {
        let first = lines::with_offsets(self.text).next().map_or(&b""[..], |(_, line)| line);
        self.text.split_at(lines::heading(first).map_or(0, |_| first.len()))
    }

    /// Whether it is text with more than a heading, and with no row of an item.
    pub fn is_note(&self) -> bool {
        let is_row = |line: &[u8]| line.starts_with(b"|") && looks_like_an_id(&SummaryRow { at: 0, line }.id());
        self.item.is_none() && !lines::is_blank(self.halves().1) && !lines::split(self.text).into_iter().any(is_row)
    }

    pub fn id(&self) -> Option<&'a ItemId> {
        self.item.map(|item| &item.id)
    }

    pub fn name(&self) -> (Option<&'a ItemId>, Cow<'a, str>) {
        match self.item {
            Some(item) => (self.id(), item.title()),
            None => (None, String::from_utf8_lossy(self.halves().0.trim_ascii())),
        }
    }

    /// Whether it is a task whose ID, if it has one, may be another's in another version.
    fn is_loose(&self) -> bool {
        self.item.is_some_and(|item| item.has_no_id() || item.id.local_part().is_some())
    }

    /// What stays the same when an item is given another ID, or a section another heading.
    fn substance(&self) -> Option<(Option<Cow<'a, str>>, &'a [u8])> {
        let body = self.item.map_or(self.halves().1, |item| item.parts().body).trim_ascii();
        let title = self.item.map(|item| if item.id.is_numbered() { item.title() } else { Cow::default() });
        (!body.is_empty() || title.as_ref().is_some_and(|title| !title.is_empty())).then_some((title, body))
    }

    /// Where two tasks with the same words must both stand to be the same one.
    fn place(&self) -> Option<(&'a [u8], Option<&'a ItemId>)> {
        self.item.filter(|item| item.has_no_id()).map(|item| (self.section, item.parent()))
    }
}

fn pair_with_base(pairing: &mut Pairing<Piece>) {
    let name = |piece: &Piece| piece.item.map(|item| Features::of(item, piece.follows, Utf8Path::new("")));
    let was_or_is_loose = pairing.singles().iter().flatten().any(|piece| piece.is_loose());
    pairing.by(|piece| piece.item.is_some_and(Item::is_file).then_some(()));
    pairing.by_rule(|piece| piece.is_loose().then(|| name(piece))?, successors);
    let by = |piece: &Piece| !piece.is_loose();
    pairing
        .by(|piece| by(piece).then_some((piece.item.is_some(), piece.text)))
        .by(|piece| by(piece).then(|| piece.name()));
    pairing.by(|piece| piece.substance().filter(|_| by(piece)));
    // An item whose ID now names other work, and whose title now has another ID, made way for that work.
    let [old, new] = pairing.singles();
    let taken: FxHashSet<&ItemId> = new.iter().filter_map(|piece| piece.id()).collect();
    let displaced = old.iter().filter_map(|piece| piece.item).filter(|item| taken.contains(&item.id));
    let displaced: FxHashSet<Cow<str>> = displaced.map(Item::title).collect();
    pairing.by(|piece| piece.item.map(Item::title).filter(|title| displaced.contains(title)));
    // A task may have been given an ID.
    pairing.by(Piece::id).by_rule(|piece| was_or_is_loose.then(|| name(piece))?, successors);
    pairing.by(|piece| piece.item.is_none().then(|| piece.follows.map(|item| &item.id)));
}

pub fn align(lists: Sides<&[Piece]>) -> Vec<Slot> {
    let indent = |piece: &Piece| piece.text.iter().take_while(|byte| b" \t".contains(byte)).count();
    let rules = Rules {
        with_base: &pair_with_base,
        added: &|pairing| {
            pairing.by(|piece| Some((piece.name(), piece.place()))).by(|piece| Some((piece.id()?, piece.place())));
        },
        // What is indented stays with what is above it, and a new item does not end up under a new heading.
        rank: &|one, other| {
            let by_kind = (one.item.is_none(), one.id(), one.text).cmp(&(other.item.is_none(), other.id(), other.text));
            indent(other)
                .cmp(&indent(one))
                .then(by_kind)
                .then((one.section, one.lead).cmp(&(other.section, other.lead)))
        },
    };
    keyed::align(lists, &rules)
}
