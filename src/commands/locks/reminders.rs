//! Keeping the clone's note of its locks, from which the hooks warn of an expiry.

use crate::commands::Session;
use crate::model::{ItemReport, ItemState};
use crate::observe::Snapshot;
use crate::store::reminders::{self, Held};
use crate::system::clock;

/// Takes down the locks that a command has just left on these items.
pub fn note(session: &Session, items: &[ItemReport]) {
    let Ok(written) = clock::now() else { return };
    reminders::edit(session.repo, |all| {
        for item in items {
            let lock = item.lock.as_ref().map(|lock| (&lock.holder, lock.expires));
            all.retain(|held| held.id != item.id || lock == Some((&held.holder, held.expires)));
            if let (Some((holder, expires)), true) = (lock, all.iter().all(|held| held.id != item.id)) {
                all.push(Held { id: item.id.clone(), holder: holder.clone(), written, expires });
            }
        }
    });
}

/// Drops those that the snapshot shows to have been ended or renewed some other way.
pub fn forget_ended(session: &Session, snapshot: &Snapshot) {
    let is_kept = |held: &Held| {
        let stands =
            |state: &ItemState| state.held_by(&held.holder).is_some_and(|own| own.lock.expires <= held.expires);
        snapshot.view.now - held.expires < snapshot.view.settings.max_ttl && snapshot.get(&held.id).is_none_or(stands)
    };
    reminders::edit(session.repo, |all| all.retain(is_kept));
}
