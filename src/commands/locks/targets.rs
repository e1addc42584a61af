//! Telling the items from the claimed patterns among the names that a command is given.

use std::slice::from_ref;

use crate::backlog::lookup::looks_like_an_id;
use crate::commands::{Session, claims};
use crate::observe::Snapshot;
use crate::values::pattern::Pattern;
use crate::values::text::distinct;
use crate::values::{ItemId, Kind, Result};

/// What a user's words turned out to name.
pub struct Targets {
    pub ids: Vec<ItemId>,
    pub patterns: Vec<Pattern>,
}

/// The names as the IDs that a snapshot must have, if there are such items.
pub fn as_ids(names: &[String]) -> Vec<ItemId> {
    names.iter().map(|name| ItemId::new(name)).collect()
}

/// A name is an item if there is such an item, and otherwise a pattern.
pub fn targets(session: &Session, snapshot: &Snapshot, names: &[String]) -> Result<Targets> {
    let (mut ids, mut patterns, claims) = (Vec::new(), Vec::new(), snapshot.view.ledger.claims()?.all);
    let meets_a_claim =
        |path: &Pattern| claims::meeting(session, snapshot.view, from_ref(path)).map(|met| !met.is_empty());
    for name in distinct(names) {
        let (id, pattern) = (ItemId::new(&name), claims::pattern(session, &name));
        let named = snapshot.own_item(&id, &session.me.holder);
        let is_claimed = pattern.as_ref().is_ok_and(|pattern| claims.iter().any(|claim| claim.pattern == *pattern));
        // A path may well be a piece of some title too.
        let may_be_path = !looks_like_an_id(&id) && !named.as_ref().is_ok_and(|state| state.id == id);
        match (named, pattern) {
            (_, Ok(path)) if may_be_path && meets_a_claim(&path)? => patterns.push(path),
            (Ok(state), _) if !(is_claimed && state.locks.is_empty()) => ids.push(state.id.clone()),
            (Err(error), _) if (id.is_numbered() || error.kind == Kind::Usage) && !is_claimed => return Err(error),
            (_, pattern) => patterns.push(pattern?),
        }
    }
    Ok(Targets { ids: distinct(&ids), patterns })
}
