//! The rules that apply alike to what is staged and to a past commit.

use std::collections::BTreeMap;
use std::rc::Rc;

use camino::Utf8Path;

use super::delta::{Delta, Side};
use crate::backlog::{BacklogFile, Placed};
use crate::git::Id;
use crate::model::holds::Timeline;
use crate::model::rules::files::Reach;
use crate::model::rules::{Finding, Touched, Version, bundles, files, ownership};
use crate::observe::history::History;
use crate::store::settings::Protocol;
use crate::values::{ItemId, Result};

/// How and where a lock change is committed. Bringing back a lock that the item has had is none. `remedy` is given the
/// backlog files that would be split off.
pub fn lock_changes(delta: &Delta, remedy: impl FnOnce(&[&Utf8Path]) -> String) -> Vec<Finding> {
    let Delta { history, message, at, .. } = delta;
    let (settings, first_parent) = (history.settings, delta.sides[0].parent);
    // The lock commits that a squash quotes were judged on their own.
    let is_quoted = |item: &Touched| message.is_squash && message.steps_of(item.item.id()).next().is_some();
    let moved = Vec::from_iter(delta.items.iter().filter(|item| item.verb(*at).is_some() && !is_quoted(item)));
    if moved.is_empty() {
        return Vec::new();
    }
    let code = Vec::from_iter(delta.paths().filter(|path| settings.is_code(path)));
    let remedy = remedy(&Vec::from_iter(delta.paths().filter(|path| settings.is_backlog(path))));
    let faults = |item: &Touched| {
        let mut found = Vec::new();
        // A lock that was in its file before the project chose the shared ref is handed on in that file.
        if settings.protocol == Protocol::SharedRef && item.replaced(*at).is_none() && !message.is_advisory {
            found.extend(ownership::lock_off_ref(item, *at, settings.lock_ref.as_str()));
        }
        found.extend(bundles::bundled(item, *at, &code, &remedy));
        // A partial clone may lack the history, and the lock then counts as new.
        let had = |(parent, lock)| history.has_had(parent, item.item.id(), &item.item.placed.file, lock);
        let is_restored = || first_parent.zip(item.lock().held()).is_some_and(|each| had(each).unwrap_or(false));
        if found.is_empty() || is_restored() { Vec::new() } else { found }
    };
    moved.into_iter().flat_map(faults).collect()
}

/// `stolen-lock`, where a merge keeps one parent's holder over another's who acquired first and is still live.
pub fn misresolved(Delta { history, parents, sides, message, at, .. }: &Delta) -> Result<Vec<Finding>> {
    let mut found = Vec::new();
    for side in sides {
        let Some(dropped) = side.parent.filter(|parent| parents.contains(parent)) else { continue };
        let is_taken = |item: &&Touched| item.replaced(*at).is_some() && message.transfer(item.item.id()).is_none();
        for item in side.items.iter().filter(is_taken) {
            for kept in parents.iter().filter(|parent| **parent != dropped) {
                found.extend(misresolved_item(history, item, dropped, *kept)?);
            }
        }
    }
    Ok(found)
}

fn misresolved_item(history: &History, item: &Touched, dropped: Id, kept: Id) -> Result<Option<Finding>> {
    let (repo, id, file) = (history.repo, item.item.id(), &item.item.placed.file);
    let second = history.trace(kept, id, file)?.filter(|trace| Some(trace.hold.holder()) == item.lock().holder());
    let Some((second, first)) = second.zip(history.trace(dropped, id, file)?) else { return Ok(None) };
    let may_be_first = history.earliest_acquire(&second)?.is_some_and(|earliest| earliest <= first.hold.acquired);
    if may_be_first || repo.is_ancestor(first.began.id, kept)? {
        return Ok(None);
    }
    let own_events = |tip: Id, other: Id| history.item_events(&repo.commits_between(&[other], &[tip])?, id);
    let on_kept = own_events(kept, dropped)?;
    // A hold that the kept side has had and replaced was judged in the commit that did so.
    if on_kept.iter().map(|each| each.event.clone()).collect::<Timeline>().has_seen(&first.hold) {
        return Ok(None);
    }
    let timeline = history.timeline_for(&first, &[on_kept, own_events(dropped, kept)?].concat())?;
    Ok(ownership::misresolved(item, &timeline, &first.hold, &second.hold))
}

/// Unreadable backlog files, conflict markers and append-only files.
pub fn whole_files(delta: &Delta) -> Result<Vec<Finding>> {
    let (History { repo, settings, .. }, sides) = (delta.history, &delta.sides);
    let mut found = newly_in_files(sides, |parsed| usize::from(parsed.fault.is_some()), files::unreadable);
    let reach = if sides.len() > 1 { Reach::Everywhere } else { Reach::Structure };
    let markers = |parsed: &BacklogFile| files::markers(parsed, reach).len();
    found.extend(newly_in_files(sides, markers, |parsed| files::conflict_markers(parsed, reach)));
    for path in delta.paths().filter(|path| settings.is_append_only(path)) {
        let read = |blob: Option<Id>| blob.map_or(Ok(Some(Vec::new())), |blob| repo.blob_within_limit(blob));
        let changes: Vec<_> = sides.iter().filter_map(|side| side.file(path)).collect();
        let parents: Option<Vec<Vec<u8>>> = changes.iter().map(|file| read(file.before)).collect::<Result<_>>()?;
        if let Some((parents, after)) = parents.zip(read(changes.first().and_then(|file| file.after))?) {
            found.extend(files::append_only(path, &parents, &after));
        }
    }
    Ok(found)
}

/// Applies `rule` to the files that have more of a fault than they had. Faults are counted over all the changed files
/// too, so that a renamed file keeps its old mess.
fn newly_in_files(
    sides: &[Side],
    count: impl Fn(&BacklogFile) -> usize,
    rule: impl Fn(&BacklogFile) -> Option<Finding>,
) -> Vec<Finding> {
    let gain = |pair: &[Option<Rc<BacklogFile>>; 2]| {
        let [before, after] = pair.each_ref().map(|file| file.as_deref().map_or(0, &count) as isize);
        after - before
    };
    let has_gained = sides.iter().all(|side| side.parsed_files.iter().map(gain).sum::<isize>() > 0);
    let worse = sides[0].parsed_files.iter().filter(|pair| has_gained && gain(pair) > 0);
    worse.filter_map(|[_, after]| rule(after.as_ref()?)).collect()
}

/// Every item of a tree that has one of these IDs. With no IDs, the tree is not read.
pub fn items_by_id<'a>(
    history: &History,
    tree: Id,
    ids: impl IntoIterator<Item = &'a ItemId>,
) -> Result<BTreeMap<ItemId, Vec<Version>>> {
    let mut found: BTreeMap<ItemId, Vec<Version>> = ids.into_iter().map(|id| (id.clone(), Vec::new())).collect();
    for file in if found.is_empty() { Vec::new() } else { history.backlog_files(tree)? } {
        for item in file.items() {
            if let Some(copies) = found.get_mut(&item.id) {
                copies.push(Version::of(&file, &item));
            }
        }
    }
    Ok(found)
}

/// `duplicate-id`, if `copies` has several items. The finding points at the one most like `filed`.
pub fn duplicate(filed: &Placed, copies: &[Version]) -> Option<Finding> {
    let mut copies = files::rivals_for_an_id(copies.to_vec());
    copies.retain(|copy| copy.placed.entry.standing == filed.entry.standing);
    let likeness =
        |copy: &Placed| (copy.entry.title == filed.entry.title, copy.file == filed.file, copy.at == filed.at);
    let (index, new) = copies.iter().enumerate().max_by_key(|(_, copy)| likeness(&copy.placed))?;
    Some(files::duplicate_id(new, copies.get(usize::from(index == 0))?))
}

/// The duplicate IDs that a change brings about.
pub fn duplicates(delta: &Delta) -> Result<Vec<Finding>> {
    let filed = delta.filed();
    let copies = items_by_id(delta.history, delta.tree, filed.keys())?;
    Ok(filed.values().zip(copies.values()).filter_map(|(item, copies)| duplicate(item, copies)).collect())
}
