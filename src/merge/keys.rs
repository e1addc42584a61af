//! Merging front matter key by key, and its lists as sets.

use super::keyed::{self, Pairing, Rules};
use super::{Merged, Side, Sides, prose};
use crate::backlog::yaml::Key;

/// Backlog.md sets this on every edit, so both sides always have.
const UPDATED: &[u8] = b"updated_date";

type Keys<'k, 'a> = Sides<Option<&'k Key<'a>>>;

pub fn merge(lists: Sides<&[Key]>) -> Merged {
    let by_name = |pairing: &mut Pairing<Key>| {
        pairing.by(|key| Some(key.name));
    };
    let rank = |one: &Key, other: &Key| one.text.cmp(other.text);
    let mut out = Merged::default();
    for slot in keyed::align(lists, &Rules { with_base: &by_name, added: &by_name, rank: &rank }) {
        let keys = keyed::members(slot, lists);
        let texts = keys.map(|key| key.map_or(&b""[..], |key| key.text));
        match texts.resolved().map(<[u8]>::to_vec).or_else(|| as_sets(keys)).or_else(|| by_value(keys)) {
            Some(text) => out.push(&text),
            None if texts.all().iter().any(|text| text.is_empty()) => out.push_conflict(texts),
            None => out.append(prose::merge(texts)),
        }
    }
    out
}

/// The side that changed the value, where the other only wrote it another way; or the later date.
fn by_value(keys: Keys) -> Option<Vec<u8>> {
    let sides = Sides { base: keys.base, ours: Some(keys.ours?), theirs: Some(keys.theirs?) };
    let is_plain = |key: &&Key| key.value().is_some() && !key.text.contains(&b'#');
    let values =
        sides.try_map(|key| key.map_or(Ok(None), |key| is_plain(&key).then(|| Some(key.words())).ok_or(()))).ok()?;
    let greatest = Side::with_greatest(|side| (&values[side], sides[side].map(|key| key.text)));
    let side = match values.prevailing() {
        Some(side) if values.ours != values.theirs => side,
        Some(_) => greatest,
        None => (keys.ours?.name == UPDATED).then_some(greatest)?,
    };
    Some(keys[side]?.text.to_vec())
}

/// What either side added, and of the rest what neither removed.
fn as_sets(keys: Keys) -> Option<Vec<u8>> {
    let members = keys.try_map(|key| key.map_or(Some(Vec::new()), Key::members).ok_or(())).ok()?;
    let lists = members.as_ref().map(Vec::as_slice);
    let by_text = |pairing: &mut Pairing<(String, &[u8])>| {
        pairing.by(|(text, _)| Some(text));
    };
    let slots =
        keyed::align(lists, &Rules { with_base: &by_text, added: &by_text, rank: &|one, other| one.cmp(other) });
    let kept =
        slots.into_iter().map(|slot| keyed::members(slot, lists).map(|member| member.map(|(_, written)| *written)));
    let kept: Vec<&[u8]> = kept
        .filter(|each| each.base.is_none() || each.ours.and(each.theirs).is_some())
        .filter_map(Sides::either)
        .collect();
    // Whatever can stand in a list of one line can stand in one of several.
    let look = |side: Side| (!members[side].is_empty(), keys[side].map(|key| (!key.text.contains(&b'['), key.text)));
    let model = Side::with_greatest(look);
    if members[model].is_empty() { Some(keys[model]?.text.to_vec()) } else { keys[model]?.with_members(&kept) }
}
