//! The blocks of a file's three versions, and which of them are the same one.

use std::borrow::Cow;
use std::cmp::Reverse;

use camino::Utf8Path;
use rustc_hash::FxHashSet;

use super::Sides;
use super::keyed::{self, Pairing, Versions};
use super::misaligned::row_id;
use crate::backlog::{Document, Item, lines};
use crate::model::identity::{Features, successors};
use crate::values::ItemId;

/// A block of one version.
#[derive(Default)]
pub struct Piece<'a> {
    /// Its place in that version.
    pub index: usize,
    pub lead: &'a [u8],
    pub text: &'a [u8],
    pub item: Option<&'a Item<'a>>,
    /// The item before it, by which a renamed section or a reworded task is known again.
    follows: Option<&'a Item<'a>>,
    /// The index of the task that it is indented under, and the heading of its section.
    pub outer: Option<usize>,
    section: &'a [u8],
}

pub type Pieces<'p, 'a> = Versions<'p, Piece<'a>>;

pub fn texts<'a>(pieces: Pieces<'_, 'a>) -> Sides<&'a [u8]> {
    pieces.or_default(|piece| piece.text)
}

pub fn of<'a>(documents: Sides<&'a Document<'a>>) -> Sides<Vec<Piece<'a>>> {
    let mut first_items = documents.all().into_iter().filter_map(|document| document.items().next());
    match first_items.clone().next() {
        Some(item) if first_items.all(Item::is_file) => documents.map(|document| Piece::whole(document, item)),
        _ => documents.map(Piece::all_in),
    }
}

impl<'a> Piece<'a> {
    fn all_in(document: &'a Document<'a>) -> Vec<Self> {
        let mut pieces = Vec::with_capacity(document.blocks.len());
        let (mut follows, mut section, mut open) = (None, &b""[..], Vec::new());
        for (index, block) in document.blocks.iter().enumerate() {
            let item = block.part.item();
            open.truncate(item.map_or(open.len(), Item::depth));
            let outer = item.and(open.last().copied());
            let piece = Piece { index, lead: block.lead, text: block.part.text(), item, follows, outer, section };
            section = if item.is_none() && !piece.halves().0.is_empty() { piece.halves().0 } else { section };
            open.extend(item.map(|_| index));
            follows = item.or(follows);
            pieces.push(piece);
        }
        pieces
    }

    /// A whole file as the one item that another version of it is.
    fn whole(document: &'a Document<'a>, item: &'a Item<'a>) -> Vec<Self> {
        let text = &document.source[..document.source.len() - document.tail.len()];
        let item = document.items().next().or(Some(item));
        if text.is_empty() { Vec::new() } else { vec![Piece { text, item, ..Piece::default() }] }
    }

    /// The heading that it starts with, if any, and what is below that.
    fn halves(&self) -> (&'a [u8], &'a [u8]) {
        let first = lines::with_offsets(self.text).next().map_or(&b""[..], |(_, line)| line);
        self.text.split_at(lines::heading(first).map_or(0, |_| first.len()))
    }

    /// Whether it is text with more than a heading, and with no row of an item.
    pub fn is_note(&self) -> bool {
        let has_row = || lines::split(self.text).into_iter().any(|line| row_id(line).is_some());
        self.item.is_none() && !lines::is_blank(self.halves().1) && !has_row()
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

fn pair_with_base<'l, 'a>(pairing: Pairing<'l, Piece<'a>>) -> Pairing<'l, Piece<'a>> {
    let features = |piece: &Piece| piece.item.map(|item| Features::of(item, piece.follows, Utf8Path::new("")));
    let was_or_is_loose = pairing.singles().into_iter().flatten().any(|(_, piece)| piece.is_loose());
    let pairing = pairing
        .by(|piece| piece.item.is_some_and(Item::is_file).then_some(()))
        .by_rule(|piece| piece.is_loose().then(|| features(piece))?, successors)
        .by(|piece| (!piece.is_loose()).then_some((piece.item.is_some(), piece.text)))
        .by(|piece| (!piece.is_loose()).then(|| piece.name()))
        .by(|piece| (!piece.is_loose()).then(|| piece.substance())?);
    // An item whose ID now names other work, and whose title now has another ID, made way for that work.
    let [old, new] = pairing.singles().map(|singles| Vec::from_iter(singles.filter_map(|(_, piece)| piece.item)));
    let taken: FxHashSet<&ItemId> = new.iter().map(|item| &item.id).collect();
    let displaced = FxHashSet::from_iter(old.into_iter().filter(|item| taken.contains(&item.id)).map(Item::title));
    pairing
        .by(|piece| piece.item.map(Item::title).filter(|title| displaced.contains(title)))
        .by(Piece::id)
        // A task may have been given an ID.
        .by_rule(|piece| was_or_is_loose.then(|| features(piece))?, successors)
        .by(|piece| piece.item.is_none().then(|| piece.follows.map(|item| &item.id)))
}

pub fn align<'p, 'a>(lists: Sides<&'p [Piece<'a>]>) -> Vec<Pieces<'p, 'a>> {
    let added = |pairing: Pairing<'p, Piece<'a>>| {
        pairing.by(|piece| Some((piece.name(), piece.place()))).by(|piece| Some((piece.id()?, piece.place())))
    };
    // What is indented stays with what is above it, and a new item does not end up under a new heading.
    keyed::align(lists, pair_with_base, added, |piece| {
        (Reverse(indent(piece.text).len()), piece.item.is_none(), piece.id(), piece.text, piece.section, piece.lead)
    })
}

pub fn indent(text: &[u8]) -> &[u8] {
    &text[..text.iter().take_while(|byte| b" \t".contains(byte)).count()]
}
