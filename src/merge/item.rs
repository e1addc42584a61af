//! Merging one item that both sides changed: its heading, its keys or fields, and its body with the loser notices.

use bstr::ByteSlice;

use super::misaligned::is_misaligned;
use super::pieces::indent;
use super::verdict::Verdict;
use super::{Merged, Side, Sides, fields, keys, prose, remarks};
use crate::backlog::{Item, Parts, Rewrite, Spelled, Standing, Unit, is_notice, lines};
use crate::model::identity::keeps_the_subject;
use crate::values::{LockValue, Status};

/// The base lacks an item that both sides filed.
type Versions<'v, 'a> = Sides<Option<&'v Item<'a>>>;

pub fn merge(items: Versions, units: Sides<&Unit>, verdict: &Verdict, eol: &str) -> Merged {
    let notices = Vec::from_iter(verdict.notice.as_ref().map(ToString::to_string));
    let parts = items.or_default(Item::parts);
    let are_in_fields =
        parts.as_ref().zip(items).all().iter().all(|(own, item)| own.has_unit_in_fields || item.is_none());
    if are_in_fields && !is_recut(items, &parts) {
        return by_parts(items, &parts, verdict, &notices, eol);
    }
    // A box, a key or a line of its own may say the Status. Once all three versions have the merged unit, what is left
    // merges as text.
    let (rewrite, is_settled) = merged_unit(items, units, verdict);
    let texts = items.zip(units).map(|(item, unit)| Some(item?.rewritten(&for_version(&rewrite, item?, unit))));
    let texts = indented_alike(texts);
    let level = items.zip(texts.as_ref()).map(|(item, text)| Some(item?.over(text.as_ref()?)));
    let level = level.as_ref().map(Option::as_ref);
    let merged = by_parts(level, &level.or_default(Item::parts), &Verdict::default(), &notices, eol);
    let is_wrong = merged.is_clean() && (!is_settled || ticks_other_work(items, units));
    if is_wrong { Merged::conflict(items.or_default(|item| item.text)) } else { merged }
}

/// Whether one side has closed a task, and the other has given it another subject, which nobody has done. A number such
/// as `T001` does not make the two one task; an ID such as `BL-1` does.
fn ticks_other_work(items: Versions, units: Sides<&Unit>) -> bool {
    let ticker = units.map(|unit| unit.status.is_closed()).only_changer();
    let Some((base, open)) = items.base.zip(ticker.and_then(|side| items[side.other()])) else { return false };
    !units.base.status.is_closed() && !base.id.is_numbered() && !keeps_the_subject(&base.title(), &open.title())
}

/// Where one side indented a task, what the other added under it must follow.
fn indented_alike(texts: Sides<Option<Vec<u8>>>) -> Sides<Option<Vec<u8>>> {
    let indents = texts.as_ref().map(|text| Some(indent(text.as_ref()?).to_vec()));
    let Some(Some(new)) = indents.clone().resolved() else { return texts };
    texts.zip(indents).map(|(text, old)| {
        let (text, old) = text.zip(old)?;
        let moved = |line| match <[u8]>::strip_prefix(line, &old[..]) {
            Some(rest) if !lines::is_blank(line) => [&new[..], rest],
            _ => [b"", line],
        };
        Some(bstr::concat(text.lines_with_terminator().flat_map(moved)))
    })
}

/// One side may renumber or tick a heading whose title the other rewords.
fn merge_halves(items: Versions, headings: Sides<&[u8]>) -> Option<Vec<u8>> {
    let halves = items.zip(headings).map(|(item, heading)| {
        let id = item?.id.in_file()?;
        Some(heading.split_at(heading.find(id)? + id.len()))
    });
    let halves = halves.transpose()?;
    Some([halves.map(|half| half.0).resolved()?, halves.map(|half| half.1).resolved()?].concat())
}

/// What the versions disagree on, with the value that stands, and whether each of those has one.
fn merged_unit(items: Versions, units: Sides<&Unit>, verdict: &Verdict) -> (Rewrite, bool) {
    let lock = verdict.lock.side(&units.map(|unit| &unit.lock));
    let status = verdict.status.side(&units.map(|unit| &unit.status));
    let test = verdict.test.side(&units.map(|unit| &unit.test));
    // A Status that no version states follows from the merged boxes and sections, and is not written out.
    let versions = || items.all().into_iter().flatten();
    let is_implied =
        versions().any(|item| item.implied().is_some()) && versions().all(|item| item.spelling().is_empty());
    let is_alike = is_implied || units.map(|unit| (&unit.lock, &unit.status)).are_alike();
    let spelled = |side: Side| {
        let is_agreed = units.ours.status == units.theirs.status;
        let side = if is_agreed { Side::with_greatest(|side| items[side].map(Item::spelling)) } else { side };
        let (item, status) = (items[side]?, units[side].status.clone());
        let is_stated = item.standing != Standing::Struck && status != Status::Unset;
        is_stated.then(|| Spelled { status, spelling: Some(item.spelling()) })
    };
    let rewrite = Rewrite {
        lock: lock.map(|side| units[side].lock.clone()).filter(|lock| !matches!(lock, LockValue::Unreadable(_))),
        status: if is_alike { None } else { status.and_then(spelled) },
        test: test.map(|side| units[side].test.clone()),
        ..Rewrite::default()
    };
    (rewrite, lock.and(status).and(test).is_some())
}

/// Only what this version does not have already.
fn for_version(merged: &Rewrite, item: &Item, unit: &Unit) -> Rewrite {
    Rewrite {
        lock: merged.lock.clone().filter(|lock| *lock != unit.lock),
        status: if item.standing == Standing::Struck { None } else { merged.status.clone() },
        test: merged.test.clone().filter(|test| *test != unit.test),
        ..Rewrite::default()
    }
}

/// Whether a side has lines in another part than the base has them in.
fn is_recut(items: Versions, parts: &Sides<Parts>) -> bool {
    let cut = items.or_default(|item| item.text).zip(parts.as_ref()).map(|(text, parts)| {
        let (upper, body) = text.split_at(text.len() - parts.body.len());
        let (above, fields) = upper.split_at(upper.len() - parts.fields.span.len());
        [&above[parts.heading.len()..], fields, body, parts.heading]
    });
    is_misaligned(&[0, 1, 2, 3].map(|part| cut.map(|cut| cut[part])), |_| true)
}

fn by_parts(items: Versions, parts: &Sides<Parts>, verdict: &Verdict, notices: &[String], eol: &str) -> Merged {
    let margin = parts.as_ref().map(|parts| parts.margin).either();
    if is_recut(items, parts) {
        return remarks::merge(items.or_default(|item| item.text), is_notice, notices, margin, eol);
    }
    let parts = parts.as_ref();
    let headings = parts.map(|parts| parts.heading);
    let mut out = merge_halves(items, headings).map_or_else(|| prose::merge(headings), Merged::clean);
    out.append(keys::merge(parts.map(|parts| &parts.keys[..])));
    let above = parts.map(|parts| parts.above_fields);
    let is_blank = above.all().into_iter().all(lines::is_blank);
    out.append(if is_blank { Merged::clean(above.either()) } else { prose::merge(above) });
    out.append(fields::merge(parts.map(|parts| &parts.fields), verdict));
    out.append(remarks::merge(parts.map(|parts| parts.body), is_notice, notices, margin, eol));
    out
}
