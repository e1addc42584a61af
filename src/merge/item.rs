//! Merging one item that both sides changed: its heading, its keys or fields, and its body with the loser notices.

use bstr::ByteSlice;

use super::misaligned::is_misaligned;
use super::remarks::Posting;
use super::verdict::{Pick, Verdict};
use super::{Merged, Side, Sides, fields, keys, prose};
use crate::backlog::{Field, Item, Parts, Rewrite, Spelled, Standing, Unit, lines};
use crate::model::identity::keeps_the_subject;
use crate::values::{LockValue, Status};

/// The base lacks an item that both sides filed.
pub type Versions<'v, 'a> = Sides<Option<&'v Item<'a>>>;

fn texts<'a>(items: Versions<'_, 'a>) -> Sides<&'a [u8]> {
    items.map(|item| item.map_or(&b""[..], |item| item.text))
}

fn parts<'v>(items: Versions<'v, '_>) -> Sides<Parts<'v>> {
    items.map(|item| item.map(Item::parts).unwrap_or_default())
}

pub fn merge(items: Versions, units: Sides<&Unit>, verdict: Option<&Verdict>, eol: &str) -> Merged {
    let notices = Vec::from_iter(verdict.and_then(|verdict| verdict.notice.as_ref()).map(ToString::to_string));
    let own = parts(items);
    let are_in_fields =
        own.as_ref().zip(items).all().iter().all(|(parts, item)| parts.has_unit_in_fields || item.is_none());
    if are_in_fields && !is_recut(items, &own) {
        return by_parts(items, &own, verdict, &notices, eol);
    }
    // A box, a key or a line of its own may say the Status. Once all three versions have the merged unit, what is left
    // merges as text.
    let (rewrite, is_settled) = merged_unit(items, units, verdict);
    let level =
        items.zip(units).map(|(item, unit)| item.map(|item| item.rewritten(&for_version(&rewrite, item, unit))));
    let level = indented_alike(level);
    let level = items.zip(level.as_ref()).map(|(item, text)| Some(item?.over(text.as_ref()?)));
    let level = level.as_ref().map(Option::as_ref);
    let mut merged = by_parts(level, &parts(level), None, &notices, eol);
    if merged.is_clean() && (!is_settled || ticks_other_work(items, units)) {
        merged = Merged::default();
        merged.push_conflict(texts(items));
    }
    merged
}

/// Whether one side has closed a task with no ID, and the other has given it another subject, which nobody has done.
fn ticks_other_work(items: Versions, units: Sides<&Unit>) -> bool {
    let (Some(base), Some(open)) = (items.base, Side::BOTH.into_iter().find(|side| !units[*side].status.is_closed()))
    else {
        return false;
    };
    let is_ticked = units[open.other()].status.is_closed() && !units.base.status.is_closed();
    is_ticked && base.has_no_id() && items[open].is_some_and(|item| !keeps_the_subject(&base.title(), &item.title()))
}

/// Where one side indented a task, what the other added under it must follow.
fn indented_alike(texts: Sides<Option<Vec<u8>>>) -> Sides<Option<Vec<u8>>> {
    let indents = texts.as_ref().map(|text| {
        text.as_ref().map(|text| text[..text.len() - text.trim_start_with(|c| " \t".contains(c)).len()].to_vec())
    });
    let Some(Some(new)) = indents.clone().resolved() else { return texts };
    texts.zip(indents).map(|(text, old)| {
        let (text, old) = text.zip(old)?;
        let moved = |line| match <[u8]>::strip_prefix(line, &old[..]).filter(|_| !lines::is_blank(line)) {
            Some(rest) => [&new[..], rest],
            None => [b"", line],
        };
        Some(text.lines_with_terminator().flat_map(moved).collect::<Vec<_>>().concat())
    })
}

/// One side may renumber or tick a heading whose title the other rewords.
fn merge_heading(items: Versions, headings: Sides<&[u8]>) -> Merged {
    let halves = items.zip(headings).try_map(|(item, heading)| {
        let id = item.and_then(|item| item.id.in_file()).ok_or(())?;
        heading.find(id).map(|at| heading.split_at(at + id.len())).ok_or(())
    });
    let whole = halves.ok().and_then(|halves| {
        Some([halves.map(|half| half.0).resolved()?, halves.map(|half| half.1).resolved()?].concat())
    });
    whole.map_or_else(|| prose::merge(headings), |whole| Merged::from(&whole[..]))
}

/// What the versions disagree on, with the value that stands, and whether each of those has one.
fn merged_unit(items: Versions, units: Sides<&Unit>, verdict: Option<&Verdict>) -> (Rewrite, bool) {
    let pick = |field| verdict.map_or(Pick::Ordinary, |verdict| verdict.pick(field));
    let lock = pick(Field::Lock).side(&units.map(|unit| &unit.lock));
    let status = pick(Field::Status).side(&units.map(|unit| &unit.status));
    let test = pick(Field::Test).side(&units.map(|unit| &unit.test));
    let is_alike = units.all().iter().all(|unit| (&unit.lock, &unit.status) == (&units.ours.lock, &units.ours.status));
    // A Status that no version states follows from the merged boxes and sections, and is not written out.
    let versions = || items.all().into_iter().flatten();
    let is_alike = is_alike
        || (versions().any(|item| item.implied().is_some()) && versions().all(|item| item.spelling().is_empty()));
    let spelled = |side| {
        let side = if units.ours.status == units.theirs.status {
            Side::with_greatest(|side| items[side].map(Item::spelling))
        } else {
            side
        };
        let item =
            items[side].filter(|item| item.standing != Standing::Struck && units[side].status != Status::Unset)?;
        Some(Spelled { status: units[side].status.clone(), spelling: Some(item.spelling()) })
    };
    let rewrite = Rewrite {
        lock: lock.map(|side| units[side].lock.clone()).filter(|lock| !matches!(lock, LockValue::Unreadable(_))),
        status: status.filter(|_| !is_alike).and_then(spelled),
        test: test.map(|side| units[side].test.clone()),
        ..Rewrite::default()
    };
    (rewrite, lock.and(status).and(test).is_some())
}

/// Only what this version does not have already.
fn for_version(merged: &Rewrite, item: &Item, unit: &Unit) -> Rewrite {
    Rewrite {
        lock: merged.lock.clone().filter(|lock| *lock != unit.lock),
        status: merged.status.clone().filter(|_| item.standing != Standing::Struck),
        test: merged.test.clone().filter(|test| *test != unit.test),
        ..Rewrite::default()
    }
}

/// Whether a side has lines in another part than the base has them in.
fn is_recut(items: Versions, parts: &Sides<Parts>) -> bool {
    let cut = texts(items).zip(parts.as_ref()).map(|(text, parts)| {
        let (upper, body) = text.split_at(text.len() - parts.body.len());
        let (above, fields) = upper.split_at(upper.len() - parts.fields.span.len());
        [&above[parts.heading.len()..], fields, body, parts.heading]
    });
    is_misaligned(&[0, 1, 2, 3].map(|part| cut.map(|cut| cut[part])), |_| true)
}

fn by_parts(items: Versions, parts: &Sides<Parts>, verdict: Option<&Verdict>, notices: &[String], eol: &str) -> Merged {
    let posting = Posting::of_notices(parts.as_ref().map(|parts| parts.margin).either(), eol);
    if is_recut(items, parts) {
        return posting.merge(texts(items), notices);
    }
    let parts = parts.as_ref();
    let mut out = merge_heading(items, parts.map(|parts| parts.heading));
    out.append(keys::merge(parts.map(|parts| &parts.keys[..])));
    let above = parts.map(|parts| parts.above_fields);
    if above.all().iter().all(|text| lines::is_blank(text)) {
        out.push(above.either());
    } else {
        out.append(prose::merge(above));
    }
    out.append(fields::merge(parts.map(|parts| &parts.fields), verdict));
    out.append(posting.merge(parts.map(|parts| parts.body), notices));
    out
}
