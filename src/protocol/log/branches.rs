//! The marks that work commits carry, in their changes to the backlog and in their messages.

use std::collections::BTreeMap;

use camino::Utf8PathBuf;
use rustc_hash::FxHashSet;

use super::Dossiers;
use super::graph::Node;
use super::mark::{Dating, Mark, Source, Subject};
use crate::backlog::ItemId;
use crate::error::Result;
use crate::git::Repo;
use crate::history::{History, LockEvent, Origin};
use crate::lock::message::{Pretext, Verb};
use crate::merge::Notice;
use crate::protocol::View;

pub fn read(repo: &Repo, view: &View, nodes: &[Node], dossiers: &mut Dossiers) -> Result<()> {
    let history = History::new(repo, &view.settings);
    let mut noticed = FxHashSet::default();
    for node in nodes {
        let events = history.events(node.commit.id)?;
        for (line, event) in events.locks.into_iter().enumerate() {
            let id = event.id.clone();
            let mark = mark_of(node, line, event);
            if let Some(dossier) = dossiers.of(Subject::Item(id)).filter(|_| mark.pretext != Some(Pretext::CatchUp)) {
                dossier.marks.push(mark);
            }
        }
        for event in events.statuses.into_iter().filter(|event| event.after.is_closed()) {
            if let Some(dossier) = dossiers.of(Subject::Item(event.id)) {
                dossier.closings.push(node.commit.authored);
            }
        }
        for (id, notice) in notices(&history, node, events.touched)? {
            if let Some(dossier) = dossiers.of(Subject::Item(id.clone()))
                && noticed.insert((id, notice.clone()))
            {
                dossier.notices.push((notice, node.clone()));
            }
        }
    }
    Ok(())
}

fn mark_of(node: &Node, line: usize, event: LockEvent) -> Mark {
    let LockEvent { before, after, at, transfer, by, origin, step, .. } = event;
    let source = match origin {
        Origin::Command => Source::Command,
        Origin::Quoted => Source::Quoted,
        Origin::Typed => Source::Typed,
    };
    let is_stated = step.as_ref().is_some_and(|step| step.quoted_at.or(step.acquired) == Some(at));
    let (verb, pretext) = step.map_or((None, None), |step| (Some(step.verb), step.pretext));
    let dating = match source {
        _ if is_stated => Dating::Stated,
        // Two releases of equal locks at different times are two; a copy would find no hold left to end.
        Source::Command if verb == Some(Verb::Released) => Dating::Stated,
        _ if source == Source::Quoted || node.commit.is_boundary => Dating::Approximate,
        _ => Dating::Committed,
    };
    Mark { at, dating, verb, transfer, by, pretext, ..Mark::new(node, line, source, before, after) }
}

/// The loser notices on the items that a commit changed.
fn notices(
    history: &History,
    node: &Node,
    touched: Vec<(ItemId, Option<Utf8PathBuf>)>,
) -> Result<Vec<(ItemId, Notice)>> {
    let mut by_file: BTreeMap<Utf8PathBuf, FxHashSet<ItemId>> = BTreeMap::new();
    for (id, file) in touched.into_iter().filter_map(|(id, file)| Some((id, file?))) {
        by_file.entry(file).or_default().insert(id);
    }
    let mut found = Vec::new();
    for (file, ids) in by_file {
        let Some(sheet) = history.sheet_at(node.commit.tree, &file)? else { continue };
        for item in sheet.ids().enumerate().filter(|(_, id)| ids.contains(id)).map(|(index, _)| sheet.item(index)) {
            found.extend(item.prose().into_iter().filter_map(Notice::parse).map(|notice| (item.id.clone(), notice)));
        }
    }
    Ok(found)
}
