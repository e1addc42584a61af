//! Merging field blocks field by field. Values are what is compared; padding and style follow the side that changed them.

use std::borrow::Cow;

use super::verdict::Verdict;
use super::{Merged, Side, Sides, keyed, prose};
use crate::backlog::fields::{FieldBlock, FieldLine};
use crate::backlog::{Field, table};
use crate::values::{self, LockValue, Status};

type Lines<'l, 'a> = keyed::Versions<'l, FieldLine<'a>>;

pub fn merge(blocks: Sides<&FieldBlock>, verdict: &Verdict) -> Merged {
    let lists = blocks.map(|block| &block.lines[..]);
    let fields = keyed::align_by_name(lists, |line| line.name().to_ascii_lowercase(), |line| line.line);
    let (model, mut out) = (restyler(lists, &fields).map(|side| (side, blocks[side])), Merged::default());
    for lines in fields {
        let (rests, meanings) = (lines.or_default(|line| line.rest), lines.map(|line| line.map(meaning)));
        let is_rewrapped = |side| lines[side].is_some() && rests[side].trim_ascii() != rests.base.trim_ascii();
        let side = match verdict.pick(lines.kept().and_then(|line| line.field)).side(&meanings) {
            // The same meaning, perhaps spelled anew.
            Some(_) if meanings.ours == meanings.theirs => Some(lines.map(|line| Some(line?.written())).favoured()),
            _ if lines.is_removed() && Side::any(is_rewrapped) => None,
            side => side,
        };
        match side {
            None if lines.is_removed() => out.push_conflict(lines.or_default(|line| [line.line, line.rest].concat())),
            None => out.push_conflict(lines.or_default(|line| line.line)),
            Some(side) => out.push(&styled(lines, side, model)),
        }
        if !lines.is_removed() || side.is_some_and(|side| lines[side].is_some()) {
            out.append(prose::merge(rests));
        }
    }
    out
}

/// A value apart from how it is spelled.
fn meaning<'a>(line: &FieldLine<'a>) -> Cow<'a, [u8]> {
    let value = crate::backlog::fields::without_backticks(line.written());
    if line.field == Some(Field::Lock)
        && let known @ (LockValue::Free | LockValue::Held(_)) = LockValue::parse(&line.value())
    {
        values::written(known.held()).into_bytes().into()
    } else if line.field == Some(Field::Status)
        && let Some((status, name)) = Status::find(value)
    {
        [&value[..name.start], status.as_str().as_bytes(), &value[name.end..]].concat().into()
    } else {
        value.into()
    }
}

/// The side that laid the block out anew, if one did.
fn restyler(lists: Sides<&[FieldLine]>, fields: &[Lines]) -> Option<Side> {
    let is_restyled = |side: Side| {
        let mut kept = fields.iter().filter_map(|lines| lines.base.zip(lines[side]));
        let is_repadded = kept.any(|(old, new)| old.written() == new.written() && old.line != new.line);
        !lists[side].is_empty() && (lists.base.is_empty() || is_repadded)
    };
    let is_table = lists.map(|list| list.first().map(FieldLine::is_row));
    let texts = |side: Side| Vec::from_iter(lists[side].iter().map(|line| line.line));
    let side = Side::with_greatest(|side| (is_restyled(side), is_table.changed(side), texts(side)));
    is_restyled(side).then_some(side)
}

/// The line with the value that `side` has, in the look of the `model` block; nothing if it has none.
fn styled<'a>(lines: Lines<'_, 'a>, side: Side, model: Option<(Side, &FieldBlock<'a>)>) -> Cow<'a, [u8]> {
    let (Some(chosen), texts) = (lines[side], lines.or_default(|line| line.line)) else { return Cow::default() };
    let is_same = |line: &FieldLine| line.written() == chosen.written();
    let as_it_is = if lines[side.other()].is_some_and(is_same) { texts.either() } else { chosen.line };
    let Some((model, block)) = model else { return as_it_is.into() };
    let value = |is_row: bool| match is_row && !chosen.is_row() {
        true => table::escape(chosen.written()),
        false => chosen.written().to_vec(),
    };
    let is_table_head = chosen.is_delimiter() || (chosen.is_row() && chosen.name().eq_ignore_ascii_case(b"field"));
    match lines[model] {
        Some(own) if texts.base == own.line => as_it_is.into(),
        Some(own) if is_same(own) => own.line.into(),
        Some(own) => block.with_value(own, &value(own.is_row())).into(),
        None if block.lines.first().is_none_or(|first| first.is_row() == chosen.is_row()) => chosen.line.into(),
        None if is_table_head => Cow::default(),
        None => block.new_line(chosen.name(), &value(!chosen.is_row())).map_or(chosen.line.into(), Cow::from),
    }
}
