//! Tasks under tasks. A lock on one is a lock on all that is above and below it.

use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::FxHashMap;

use super::state::ItemState;
use crate::values::{ItemId, Time};

/// Front matter can name any parent, so a chain of them may be a circle.
const MOST_GENERATIONS: usize = 64;

/// Each item's parent.
#[derive(Default)]
pub struct Family(pub FxHashMap<ItemId, ItemId>);

impl Family {
    /// The nearest first.
    pub fn ancestors<'a>(&'a self, id: &'a ItemId) -> impl Iterator<Item = &'a ItemId> + Clone {
        let chain = std::iter::successors(self.0.get(id), |child| self.0.get(*child));
        chain.take(MOST_GENERATIONS).take_while(move |ancestor| *ancestor != id)
    }

    /// These items, and all above and below them.
    pub fn with_kin(&self, ids: BTreeSet<ItemId>) -> BTreeSet<ItemId> {
        let below = self.0.keys().filter(|child| self.ancestors(child).any(|ancestor| ids.contains(ancestor)));
        ids.iter().flat_map(|id| self.ancestors(id)).chain(below).chain(&ids).cloned().collect()
    }

    /// Tells each item of the live locks above and below it.
    pub fn share_holds(&self, states: &mut BTreeMap<ItemId, ItemState>, now: Time) {
        let pairs = self
            .0
            .keys()
            .flat_map(|child| self.ancestors(child).flat_map(move |ancestor| [(child, ancestor), (ancestor, child)]));
        for (id, relative) in pairs {
            let held: Vec<_> = states
                .get(relative)
                .iter()
                .flat_map(|state| state.live(now))
                .map(|held| (relative.clone(), held.clone()))
                .collect();
            if !held.is_empty()
                && let Some(state) = states.get_mut(id)
            {
                state.kin.extend(held);
                state.kin.sort_by(|one, other| one.0.cmp(&other.0));
            }
        }
    }
}
