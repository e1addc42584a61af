//! Telling the items from the claimed patterns among the names that a command is given.

use crate::backlog::lookup::looks_like_an_id;
use crate::commands::{Session, claims};
use crate::model::ItemState;
use crate::observe::Snapshot;
use crate::values::pattern::Pattern;
use crate::values::text::distinct;
use crate::values::{ItemId, Kind, Result};

/// What a user's words turned out to name.
#[derive(Debug, Default)]
pub struct Targets {
    pub ids: Vec<ItemId>,
    pub patterns: Vec<Pattern>,
}

/// A name is an item if there is such an item, and otherwise a pattern.
pub fn targets(session: &Session, snapshot: &Snapshot, names: &[String]) -> Result<Targets> {
    let mut targets = Targets::default();
    let claims = snapshot.view.ledger.claims()?.all;
    for name in distinct(names) {
        let id = ItemId::new(&name);
        let pattern = claims::pattern(session, &name);
        let is_claimed = pattern.as_ref().is_ok_and(|pattern| claims.iter().any(|claim| claim.pattern == *pattern));
        // A path may well be a piece of some title too.
        let is_path = |state: Option<&ItemState>| match &pattern {
            Ok(pattern) if state.is_none_or(|state| state.id != id) && !looks_like_an_id(&id) => {
                claims::claims_meeting(session, snapshot.view, Some(&vec![pattern.clone()])).map(|met| !met.is_empty())
            }
            _ => Ok(false),
        };
        match snapshot.own_item(&id, &session.me.holder) {
            named if is_path(named.as_ref().ok().copied())? => targets.patterns.push(pattern?),
            Ok(state) if !(is_claimed && state.locks.is_empty()) => targets.ids.push(state.id.clone()),
            Err(error) if (id.is_numbered() || error.kind == Kind::Usage) && !is_claimed => return Err(error),
            _ => targets.patterns.push(pattern?),
        }
    }
    targets.ids = distinct(&targets.ids);
    Ok(targets)
}
