//! Collisions on disk, before any commit. A dirty path is a fact about a checkout, so two holders in one checkout
//! never conflict.

use std::collections::{BTreeMap, BTreeSet};

use camino::{Utf8Path, Utf8PathBuf};
use itertools::Itertools;
use serde::Serialize;

use crate::commands::Session;
use crate::commands::claims::{Table, heartbeat};
use crate::store::identity;
use crate::store::ledger::Claim;
use crate::values::text::some_of;
use crate::values::{Holder, Result};

#[derive(Debug, Serialize)]
pub struct Conflict {
    pub path: Utf8PathBuf,
    /// The holders of each checkout in which the path is dirty.
    pub dirty_in: Vec<BTreeSet<Holder>>,
    pub claimed_by: Option<Holder>,
    pub message: String,
}

#[derive(Default)]
struct Checkout {
    holders: BTreeSet<Holder>,
    dirty: Vec<Utf8PathBuf>,
}

pub fn conflicts(session: &Session, table: &Table) -> Result<Vec<Conflict>> {
    let (roster, claims) = (table.roster()?, table.standing()?);
    let mut online: Vec<_> = roster.all.iter().filter(|each| roster.is_online(each, table.view.now)).collect();
    if online.is_empty() && claims.is_empty() {
        return Ok(Vec::new());
    }
    online.sort_by_key(|each| each.heartbeat);
    let mut checkouts: BTreeMap<String, Checkout> = BTreeMap::new();
    for presence in online {
        let checkout = checkouts.entry(presence.checkout.clone()).or_default();
        checkout.holders.insert(presence.holder.clone());
        checkout.dirty.clone_from(&presence.dirty);
    }
    // This checkout is looked at, not taken from its last heartbeat.
    let own_tag = identity::checkout(session.repo)?;
    let own = checkouts.entry(own_tag.clone()).or_default();
    own.holders.extend(session.me.names(session.repo)?);
    own.dirty = heartbeat::dirty_paths(session, &table.view.settings)?;
    let mut by_path: BTreeMap<&Utf8Path, Vec<(&String, &Checkout)>> = BTreeMap::new();
    for (tag, checkout) in &checkouts {
        checkout.dirty.iter().for_each(|path| by_path.entry(path).or_default().push((tag, checkout)));
    }
    let name = |(tag, checkout): &(&String, &Checkout)| match **tag == own_tag {
        true => "this checkout".to_owned(),
        false => format!("the checkout of {}", some_of(&checkout.holders, 3)),
    };
    let mut conflicts = Vec::new();
    for (path, dirty_in) in by_path {
        let is_anothers = |claim: &Claim| {
            dirty_in.iter().any(|(tag, each)| claim.checkout != **tag && !each.holders.contains(&claim.lock.holder))
        };
        let claim = claims.iter().find(|claim| claim.pattern.covers_in(table.case, path) && is_anothers(claim));
        if claim.is_some() || dirty_in.len() > 1 {
            let places = dirty_in.iter().map(name).join(" and in ");
            let inside = claim.map(|claim| format!(", inside {}", claim.described())).unwrap_or_default();
            conflicts.push(Conflict {
                path: path.to_owned(),
                dirty_in: dirty_in.iter().map(|(_, checkout)| checkout.holders.clone()).collect(),
                claimed_by: claim.map(|claim| claim.lock.holder.clone()),
                message: format!("{path} has uncommitted changes in {places}{inside}"),
            });
        }
    }
    Ok(conflicts)
}
