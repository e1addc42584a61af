//! Each holder's holds, added up. Pure.

use std::collections::BTreeMap;

use super::report::{Event, EventKind, HoldEnd, HoldReport, HolderStats};
use crate::values::Holder;

pub fn per_holder(holds: &[HoldReport], events: &[Event], is_wanted: &dyn Fn(&Holder) -> bool) -> Vec<HolderStats> {
    let mut by_holder: BTreeMap<&Holder, (Vec<&HoldReport>, usize)> = BTreeMap::new();
    holds.iter().for_each(|hold| by_holder.entry(&hold.holder).or_default().0.push(hold));
    let colliders = events.iter().filter(|event| event.kind == EventKind::Collision).flat_map(Event::parties);
    colliders.filter(|holder| is_wanted(holder)).for_each(|holder| by_holder.entry(holder).or_default().1 += 1);
    by_holder.into_iter().map(|(holder, (holds, collisions))| sum(holder, &holds, collisions)).collect()
}

fn sum(holder: &Holder, holds: &[&HoldReport], collisions: usize) -> HolderStats {
    let mut seconds: Vec<i64> = holds.iter().map(|hold| hold.ending.held_seconds).collect();
    seconds.sort_unstable();
    let nth = |index: usize| seconds.get(index).copied().unwrap_or(0);
    let last = seconds.len().saturating_sub(1);
    HolderStats {
        holder: holder.clone(),
        holds: holds.len(),
        total_seconds: seconds.iter().sum(),
        median_seconds: (nth(last / 2) + nth(seconds.len() / 2)) / 2,
        longest_seconds: nth(last),
        expiries: holds.iter().filter(|hold| hold.ending.end == HoldEnd::Expired).count(),
        forgotten_releases: holds.iter().filter(|hold| hold.forgotten).count(),
        collisions,
    }
}
