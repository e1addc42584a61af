//! Merging field blocks field by field. Values are what is compared; padding and style follow the side that changed them.

use std::borrow::Cow;

use super::keyed::{self, Pairing, Rules};
use super::verdict::{Pick, Verdict};
use super::{Merged, Side, Sides, prose};
use crate::backlog::fields::{FieldBlock, FieldLine};
use crate::backlog::{Field, table};
use crate::values::{self, LockValue, Status};

pub fn merge(blocks: Sides<&FieldBlock>, verdict: Option<&Verdict>) -> Merged {
    let lists = blocks.map(|block| &block.lines[..]);
    let by_name = |pairing: &mut Pairing<FieldLine>| {
        pairing.by(|line| Some(line.name().to_ascii_lowercase()));
    };
    let rank = |one: &FieldLine, other: &FieldLine| one.line.cmp(other.line);
    let slots = keyed::align(lists, &Rules { with_base: &by_name, added: &by_name, rank: &rank });
    let fields: Vec<_> = slots.into_iter().map(|slot| keyed::members(slot, lists)).collect();
    let style = Style::of(blocks, &fields);
    let mut out = Merged::default();
    for lines in fields {
        let field = lines.ours.or(lines.theirs).and_then(|line| line.field);
        let pick = verdict.zip(field).map_or(Pick::Ordinary, |(verdict, field)| verdict.pick(field));
        merge_field(lines, pick, &style, &mut out);
    }
    out
}

type Lines<'l, 'a> = Sides<Option<&'l FieldLine<'a>>>;

fn merge_field(lines: Lines, pick: Pick, style: &Style, out: &mut Merged) {
    let rests = lines.map(|line| line.map_or(&b""[..], |line| line.rest));
    let meanings = lines.map(|line| line.map(meaning));
    let is_removed = lines.base.is_some() && (lines.ours.is_none() || lines.theirs.is_none());
    let is_rewrapped = |side| lines[side].is_some() && rests[side].trim_ascii() != rests.base.trim_ascii();
    let side = match pick.side(&meanings) {
        // The same meaning, perhaps spelled anew.
        Some(_) if meanings.ours == meanings.theirs => {
            let spellings = lines.map(|line| line.map(FieldLine::written));
            Some(spellings.prevailing().unwrap_or_else(|| Side::with_greatest(|side| spellings[side])))
        }
        side => side.filter(|_| !(is_removed && Side::BOTH.into_iter().any(is_rewrapped))),
    };
    match side {
        None if is_removed => out.push_conflict(lines.zip(rests).map(|(line, rest)| [text(line), rest].concat())),
        None => out.push_conflict(lines.map(text)),
        Some(side) => out.push(&style.line(lines, side)),
    }
    if !is_removed || side.is_some_and(|side| lines[side].is_some()) {
        out.append(prose::merge(rests));
    }
}

fn text<'a>(line: Option<&FieldLine<'a>>) -> &'a [u8] {
    line.map_or(b"", |line| line.line)
}

/// A value apart from how it is spelled.
fn meaning<'a>(line: &FieldLine<'a>) -> Cow<'a, [u8]> {
    let value = crate::backlog::fields::without_backticks(line.written());
    match line.field {
        Some(Field::Lock) => match LockValue::parse(&line.value()) {
            LockValue::Unreadable(_) => value.into(),
            known => values::written(known.held()).into_bytes().into(),
        },
        Some(Field::Status) => match Status::find(value) {
            Some((status, name)) => {
                [&value[..name.start], status.as_str().as_bytes(), &value[name.end..]].concat().into()
            }
            None => value.into(),
        },
        _ => value.into(),
    }
}

/// The look of the merged block.
struct Style<'l, 'a> {
    blocks: Sides<&'l FieldBlock<'a>>,
    /// The side that laid the block out anew, if one did.
    restyled: Option<Side>,
}

impl<'l, 'a> Style<'l, 'a> {
    fn of(blocks: Sides<&'l FieldBlock<'a>>, fields: &[Lines]) -> Self {
        let is_restyled = |side: Side| {
            let is_repadded = |lines: &Lines| {
                lines
                    .base
                    .zip(lines[side])
                    .is_some_and(|(old, new)| old.written() == new.written() && old.line != new.line)
            };
            !blocks[side].lines.is_empty() && (blocks.base.lines.is_empty() || fields.iter().any(is_repadded))
        };
        let is_table = blocks.map(|block| block.lines.first().map(FieldLine::is_row));
        let side = Side::with_greatest(|side| {
            let lines: Vec<&[u8]> = blocks[side].lines.iter().map(|line| line.line).collect();
            (is_restyled(side), is_table.changed(side), lines)
        });
        Style { blocks, restyled: Some(side).filter(|side| is_restyled(*side)) }
    }

    /// The line with the value that `side` has; nothing if it has none.
    fn line(&self, lines: Lines<'_, 'a>, side: Side) -> Cow<'a, [u8]> {
        let Some(chosen) = lines[side] else { return Cow::default() };
        let is_same = |line: Option<&FieldLine>| line.is_some_and(|line| line.written() == chosen.written());
        let as_it_is = if is_same(lines[side.other()]) { lines.map(text).either() } else { chosen.line };
        let Some(model) = self.restyled else { return as_it_is.into() };
        let block = self.blocks[model];
        match lines[model] {
            Some(own) if text(lines.base) == own.line => as_it_is.into(),
            Some(own) if is_same(Some(own)) => own.line.into(),
            Some(own) => block.with_value(own, &value_for(chosen, own.is_row())).into(),
            None => match block.lines.first().map(FieldLine::is_row).filter(|is_row| *is_row != chosen.is_row()) {
                None => chosen.line.into(),
                Some(_) if is_table_head(chosen) => Cow::default(),
                Some(is_row) => {
                    block.new_line(chosen.name(), &value_for(chosen, is_row)).map_or(chosen.line.into(), Cow::from)
                }
            },
        }
    }
}

fn is_table_head(line: &FieldLine) -> bool {
    line.is_delimiter() || (line.is_row() && line.name().eq_ignore_ascii_case(b"field"))
}

/// A line's value as it must be written in a table row, or out of one.
fn value_for(line: &FieldLine, is_row: bool) -> Vec<u8> {
    if is_row && !line.is_row() { table::escape(line.written()) } else { line.written().to_vec() }
}
