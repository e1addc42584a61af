//! Fresh IDs: one above the highest that any item has, on any branch. Under `shared-ref` each is reserved in the ledger.

use itertools::Itertools;

use crate::backlog::BacklogFile;
use crate::commands::write::{self, Proposal};
use crate::commands::{Freshness, Reads, Session, fetch};
use crate::git::Scan;
use crate::observe::{Scope, Snapshot, View};
use crate::store::ledger::Update;
use crate::values::message::Message;
use crate::values::{Error, ItemId, Result, Serial};

/// The next ID with the prefix and the padding of `like`, or with none, those of most of the backlog's items.
pub fn next_serial(session: &Session, snapshot: &Snapshot, like: Option<&Serial>) -> Result<Serial> {
    let view = snapshot.view;
    let mut serials: Vec<Serial> = Vec::new();
    let mut add = |file: &BacklogFile| serials.extend(file.ids().chain(&file.listed_ids()).filter_map(ItemId::serial));
    snapshot.backlog_files().for_each(&mut add);
    each_other_file(session, snapshot, &mut add)?;
    serials.extend(view.ledger.ids()?.filter_map(ItemId::serial));
    let like = like.cloned().unwrap_or_else(|| commonest(&serials));
    serials.extend(view.ledger.reserved(&like.prefix)?);
    let highest = serials.iter().filter(|each| each.prefix == like.prefix).map(|each| each.number).max().unwrap_or(0);
    let serial = Serial { number: highest.saturating_add(1), ..like };
    serial.id().serial().ok_or_else(|| Error::input(format!("there is no ID above {}-{highest}", serial.prefix)))
}

/// The next ID, and the commit that reserves it.
pub fn reserve(session: &Session, view: &View, like: Option<&Serial>) -> Result<(Option<Proposal>, ItemId)> {
    let serial = next_serial(session, &session.snapshot(view, Scope::Files)?, like)?;
    let (id, message) = (serial.id(), Message::about(format!("reserve {} for {}", serial.id(), session.me.holder)));
    Ok((Some(write::propose(session, view, &Update { reserved: Some(serial), ..Update::default() }, message)?), id))
}

/// Calls `write` with a fresh ID, while no other command in this clone can pick the same.
pub fn with_fresh_id<T>(
    session: &Session,
    like: Option<&Serial>,
    write: impl FnOnce(ItemId) -> Result<T>,
) -> Result<T> {
    session.with_clone_lock(|| {
        // Without a reservation nothing is granted, so the last known branches will do.
        if !View::last_known(session.repo)?.is_shared() {
            let (view, _) = fetch::look(session, Freshness::Fetch)?;
            if !view.is_shared() {
                let serial = next_serial(session, &session.snapshot(&view, Scope::Files)?, like)?;
                return write(serial.id());
            }
        }
        write(write::publish(session, Reads::Backlog, |view| reserve(session, view, like))?)
    })
}

/// The backlog files that branches have changed, and those in this clone's other worktrees, where an item may
/// have been filed and not yet committed.
fn each_other_file(session: &Session, snapshot: &Snapshot, visit: &mut dyn FnMut(&BacklogFile)) -> Result<()> {
    let (repo, settings) = (session.repo, &snapshot.view.settings);
    let mut seen = rustc_hash::FxHashSet::default();
    for tip in repo.branches()?.into_iter().map(|branch| branch.tip).chain(repo.head()?) {
        for file in repo.diff(repo.tree_of(snapshot.base)?, repo.commit(tip)?.tree)? {
            if let Some(blob) = file.after.filter(|blob| settings.is_backlog(&file.path) && seen.insert(*blob)) {
                visit(snapshot.history.file(blob, &file.path)?.as_ref());
            }
        }
    }
    for other in repo.other_worktrees() {
        let files = other.working_files(Scan::Untracked, &|path| settings.is_backlog(path));
        for (path, bytes) in files.unwrap_or_default() {
            visit(&BacklogFile::new(&path, bytes, &settings.format));
        }
    }
    Ok(())
}

fn commonest(serials: &[Serial]) -> Serial {
    // Local IDs count only within their own file.
    let serials: Vec<&Serial> = serials.iter().filter(|each| each.id().is_numbered()).collect();
    let counts = serials.iter().counts_by(|each| each.prefix.as_str());
    let commonest = serials.iter().max_by_key(|each| (counts[each.prefix.as_str()], each.number));
    commonest.copied().cloned().unwrap_or(Serial { prefix: "BL".into(), number: 0, digits: 4 })
}
