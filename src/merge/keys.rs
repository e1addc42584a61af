//! Merging front matter key by key, and its lists as sets.

use super::{Merged, Side, Sides, keyed, prose};
use crate::backlog::yaml::Key;

/// Backlog.md sets this on every edit, so both sides always have.
const UPDATED: &[u8] = b"updated_date";

type Keys<'k, 'a> = keyed::Versions<'k, Key<'a>>;

pub fn merge(lists: Sides<&[Key]>) -> Merged {
    let mut out = Merged::default();
    for keys in keyed::align_by_name(lists, |key| key.name, |key| key.text) {
        let texts = keys.or_default(|key| key.text);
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
    let is_plain = |key: &Key| key.value().is_some() && !key.text.contains(&b'#');
    if keys.ours.and(keys.theirs).is_none() || !keys.all().into_iter().flatten().all(is_plain) {
        return None;
    }
    let values = keys.map(|key| key.map(Key::words));
    let greatest = Side::with_greatest(|side| (&values[side], keys[side].map(|key| key.text)));
    let side = values.only_changer().or((!values.clash() || keys.ours?.name == UPDATED).then_some(greatest))?;
    Some(keys[side]?.text.to_vec())
}

/// What either side added, and of the rest what neither removed.
fn as_sets(keys: Keys) -> Option<Vec<u8>> {
    let members = keys.map(|key| key.map_or(Some(Vec::new()), Key::members)).transpose()?;
    let all = keyed::align_by_name(members.as_deref(), |(text, _)| text, |member| member);
    let kept = all.into_iter().filter(|each| !each.is_removed());
    let kept = Vec::from_iter(kept.filter_map(|each| each.map(|member| member.map(|(_, written)| *written)).either()));
    // Whatever can stand in a list of one line can stand in one of several.
    let look = |side: Side| (!members[side].is_empty(), keys[side].map(|key| (!key.text.contains(&b'['), key.text)));
    let model = Side::with_greatest(look);
    if members[model].is_empty() { Some(keys[model]?.text.to_vec()) } else { keys[model]?.with_members(&kept) }
}
