//! The rules that apply alike to what is staged and to a past commit.

use std::collections::BTreeMap;
use std::rc::Rc;

use camino::Utf8Path;

use super::delta::{Delta, Side};
use crate::backlog::{BacklogFile, Placed};
use crate::git::Id;
use crate::model::rules::bundles::{self, Bundle};
use crate::model::rules::files::Reach;
use crate::model::rules::{Finding, Touched, Version, files, ownership, values};
use crate::observe::history::History;
use crate::store::settings::{Protocol, Settings};
use crate::values::message::LockMessage;
use crate::values::{ItemId, Result, Time};

/// What an item's Lock and Status say.
pub fn item_values(settings: &Settings, item: &Touched, at: Time) -> Vec<Finding> {
    let mut found = values::written_lock(item, at, settings.max_ttl);
    found.extend(values::lock_on_closed(item));
    found.extend(values::blocked_locked(item));
    found
}

/// How and where a lock change is committed. Bringing back a lock that the item has had is none. `said` is the
/// commit's message, and `remedy` is given the backlog files that would be split off.
pub fn lock_changes<'a>(
    history: &History,
    delta: &Delta,
    items: impl IntoIterator<Item = &'a Touched>,
    said: &LockMessage,
    at: Time,
    remedy: impl FnOnce(&[&Utf8Path]) -> String,
) -> Vec<Finding> {
    let (settings, parent) = (history.settings, delta.sides.first().and_then(|side| side.parent));
    // A partial clone may lack the history, and the lock then counts as new.
    let is_restored = |item: &Touched| {
        let had = |(parent, lock)| history.has_had(parent, item.item.id(), &item.item.placed.file, lock);
        parent.zip(item.lock().held()).is_some_and(|each| had(each).unwrap_or(false))
    };
    let moved: Vec<&Touched> = items.into_iter().filter(|item| item.verb(at).is_some()).collect();
    if moved.is_empty() {
        return Vec::new();
    }
    let backlog: Vec<&Utf8Path> = delta.paths().filter(|path| settings.is_backlog(path)).collect();
    let bundle =
        Bundle { code: delta.paths().filter(|path| settings.is_code(path)).collect(), remedy: remedy(&backlog) };
    let off_ref = |item: &Touched| {
        // A lock that was in its file before the project chose the shared ref is handed on in that file.
        let applies = settings.protocol == Protocol::SharedRef && item.replaced(at).is_none() && !said.is_advisory;
        ownership::lock_off_ref(item, at, settings.lock_ref.as_str()).filter(|_| applies)
    };
    let faults = |item: &Touched| {
        let found: Vec<Finding> = [off_ref(item), bundles::bundled(item, at, &bundle)].into_iter().flatten().collect();
        if found.is_empty() || is_restored(item) { Vec::new() } else { found }
    };
    moved.into_iter().flat_map(faults).collect()
}

/// Unreadable backlog files, conflict markers and append-only files.
pub fn whole_files(history: &History, delta: &Delta) -> Result<Vec<Finding>> {
    let mut found = newly_in_files(delta, |parsed| usize::from(parsed.fault.is_some()), files::unreadable);
    let reach = if delta.sides.len() > 1 { Reach::Everywhere } else { Reach::Structure };
    let markers = |parsed: &BacklogFile| files::markers(parsed, reach).len();
    found.extend(newly_in_files(delta, markers, |parsed| files::conflict_markers(parsed, reach)));
    for path in delta.paths().filter(|path| history.settings.is_append_only(path)) {
        let read = |blob: Option<Id>| blob.map_or(Ok(Some(Vec::new())), |blob| history.repo.blob_within_limit(blob));
        let changes: Vec<_> = delta.sides.iter().filter_map(|side| side.file(path)).collect();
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
    delta: &Delta,
    count: impl Fn(&BacklogFile) -> usize,
    rule: impl Fn(&BacklogFile) -> Option<Finding>,
) -> Vec<Finding> {
    let gain = |pair: &[Option<Rc<BacklogFile>>; 2]| {
        let [before, after] = pair.each_ref().map(|file| file.as_deref().map_or(0, &count) as isize);
        after - before
    };
    let has_gained = |side: &Side| side.parsed_files.iter().map(gain).sum::<isize>() > 0;
    let first = delta.sides.first().filter(|_| delta.sides.iter().all(has_gained));
    let worse = first.into_iter().flat_map(|side| &side.parsed_files).filter(|pair| gain(pair) > 0);
    worse.filter_map(|[_, after]| rule(after.as_ref()?)).collect()
}

/// Every item of a tree that has one of these IDs. With no IDs, the tree is not read.
pub fn items_by_id<'a>(
    history: &History,
    tree: Id,
    ids: impl IntoIterator<Item = &'a ItemId>,
) -> Result<BTreeMap<ItemId, Vec<Version>>> {
    let mut found: BTreeMap<ItemId, Vec<Version>> = ids.into_iter().map(|id| (id.clone(), Vec::new())).collect();
    if !found.is_empty() {
        for file in history.backlog_files(tree)? {
            for item in file.items() {
                if let Some(copies) = found.get_mut(&item.id) {
                    copies.push(Version::of(&file, &item));
                }
            }
        }
    }
    Ok(found)
}

/// `duplicate-id`, if `copies` has several items. The finding points at the one most like `filed`.
pub fn duplicate(filed: &Placed, copies: &[Version]) -> Option<Finding> {
    let mut copies = files::rivals_for_an_id(copies.to_vec());
    copies.retain(|copy| copy.placed.entry.standing == filed.entry.standing);
    let likeness = |copy: &Version| {
        let copy = &copy.placed;
        (copy.entry.title == filed.entry.title, copy.file == filed.file, copy.at == filed.at)
    };
    let (index, new) = copies.iter().enumerate().max_by_key(|(_, copy)| likeness(copy))?;
    Some(files::duplicate_id(new, copies.get(usize::from(index == 0))?))
}

/// The duplicate IDs that a change brings about.
pub fn duplicates(history: &History, delta: &Delta) -> Result<Vec<Finding>> {
    let filed = delta.filed();
    let copies = items_by_id(history, delta.tree, filed.keys())?;
    Ok(filed.values().zip(copies.values()).filter_map(|(item, copies)| duplicate(item, copies)).collect())
}
