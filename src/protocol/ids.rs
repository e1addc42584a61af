//! Fresh IDs: one above the highest that any item has, on any branch. Under `shared-ref` each is reserved in the ledger.

use std::collections::BTreeMap;

use super::board::{Board, Scope};
use super::{Freshness, Reads, Session, View};
use crate::backlog::{ItemId, Serial, Sheet};
use crate::error::{Error, Result};
use crate::git::Scan;
use crate::ledger::Update;
use crate::lock::message::Message;

impl Session<'_> {
    /// The next ID with the prefix and the padding of `like`, or with none, those of most of the backlog's items.
    fn fresh_id(&self, like: Option<&Serial>) -> Result<ItemId> {
        let next = |view: &View| {
            let board = Board::load(self, view, Scope::Files)?;
            let mut serials: Vec<Serial> = Vec::new();
            let mut add =
                |sheet: &Sheet| serials.extend(sheet.ids().chain(&sheet.listed_ids()).filter_map(ItemId::serial));
            board.sheets().for_each(&mut add);
            self.each_other_sheet(&board, &mut add)?;
            serials.extend(view.ledger.ids()?.filter_map(ItemId::serial));
            let like = like.cloned().unwrap_or_else(|| commonest(&serials));
            serials.extend(view.ledger.reserved(&like.prefix)?);
            let highest =
                serials.iter().filter(|each| each.prefix == like.prefix).map(|each| each.number).max().unwrap_or(0);
            let serial = Serial { number: highest.saturating_add(1), ..like };
            serial
                .id()
                .serial()
                .ok_or_else(|| Error::input(format!("there is no ID above {}-{highest}", serial.prefix)))
        };
        // Without a reservation nothing is granted, so the last known branches will do.
        if !self.last_known()?.is_shared() {
            let (view, _) = self.look(Freshness::Fetch)?;
            if !view.is_shared() {
                return Ok(next(&view)?.id());
            }
        }
        self.publish(Reads::Backlog, |view| {
            let serial = next(view)?;
            let (id, message) =
                (serial.id(), Message::about(format!("reserve {} for {}", serial.id(), self.me.holder)));
            Ok((Some(self.propose(view, &Update { reserved: Some(serial), ..Update::default() }, message)?), id))
        })
    }

    /// Calls `write` with a fresh ID, while no other command in this clone can pick the same.
    pub fn with_fresh_id<T>(&self, like: Option<&Serial>, write: impl FnOnce(ItemId) -> Result<T>) -> Result<T> {
        self.with_clone_lock(|| write(self.fresh_id(like)?))
    }

    /// The backlog files that branches have changed, and those in this clone's other worktrees, where an item may
    /// have been filed and not yet committed.
    fn each_other_sheet(&self, board: &Board, visit: &mut dyn FnMut(&Sheet)) -> Result<()> {
        let (repo, settings) = (self.repo, &board.view.settings);
        let mut seen = rustc_hash::FxHashSet::default();
        for tip in repo.branches()?.into_iter().map(|branch| branch.tip).chain(repo.head()?) {
            for file in repo.diff(repo.tree_of(board.base)?, repo.commit(tip)?.tree)? {
                if let Some(blob) = file.after.filter(|blob| settings.is_backlog(&file.path) && seen.insert(*blob)) {
                    visit(board.history.sheet(blob, &file.path)?.as_ref());
                }
            }
        }
        for other in repo.other_worktrees() {
            for (path, bytes) in
                other.working_files(Scan::Untracked, &|path| settings.is_backlog(path)).unwrap_or_default()
            {
                visit(&Sheet::new(&path, bytes, &settings.format));
            }
        }
        Ok(())
    }
}

fn commonest(serials: &[Serial]) -> Serial {
    // Local IDs count only within their own file.
    let serials: Vec<&Serial> = serials.iter().filter(|each| each.id().is_numbered()).collect();
    let mut counts: BTreeMap<&str, usize> = BTreeMap::new();
    serials.iter().for_each(|each| *counts.entry(&each.prefix).or_default() += 1);
    let commonest = serials.iter().max_by_key(|each| (counts[each.prefix.as_str()], each.number));
    commonest.copied().cloned().unwrap_or(Serial { prefix: "BL".into(), number: 0, digits: 4 })
}
