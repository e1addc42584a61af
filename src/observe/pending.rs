//! What has become of each change that waits in the ledger. The trunk's history decides, with no clock and no mark: a
//! change is over once the trunk has had it or has overruled it, whatever has been edited there since.

use camino::Utf8PathBuf;

use super::trunk::Trunk;
use crate::backlog::{BacklogFile, Item, has_body, same_value};
use crate::git::Commit;
use crate::model::identity::{BacklogFiles, Followed, Lost, Name, Sought, keeps_the_subject};
use crate::model::record::{Edit, FieldEdit, Waiting};
use crate::model::trunk::Position;
use crate::store::ledger::Ledger;
use crate::values::message::is_sync;
use crate::values::{ItemId, Result};

pub struct Pending {
    pub number: u64,
    pub change: Waiting,
    pub outlook: Outlook,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Outlook {
    /// It is yet to be written, to the item that now goes by this name.
    Waits(Name),
    /// The trunk has had it, or has set the field anew.
    Over,
    /// It is for a new item whose ID the trunk has given to another.
    Displaced,
    /// The trunk has lost its item or, for a new item, the file that it was to go in.
    Stranded(Option<Lost>),
}

pub fn read(trunk: &Trunk, ledger: &Ledger) -> Result<Vec<Pending>> {
    let mut all = Vec::<Pending>::new();
    for (number, mut change) in ledger.waiting(&trunk.history.cache)? {
        change.name = change.name.rescoped(&trunk.history.settings.format);
        // A change of an item that cannot be filed shares its lot.
        let is_stuck = |filing: &&Pending| {
            matches!(filing.outlook, Outlook::Displaced | Outlook::Stranded(None)) && filing.change.name == change.name
        };
        let outlook =
            all.iter().find(is_stuck).map_or_else(|| outlook(trunk, &change), |filing| Ok(filing.outlook.clone()))?;
        let is_filed =
            change.is_filing() || all.iter().any(|each| each.change.is_filing() && each.change.name == change.name);
        let outlook = match outlook {
            Outlook::Waits(name) if !is_filed && !trunk.has(&name.id) => {
                trunk.unread(&name).map_or(Outlook::Waits(name), |lost| Outlook::Stranded(Some(lost)))
            }
            other => other,
        };
        all.push(Pending { number, change, outlook });
    }
    Ok(all)
}

pub fn outlook(trunk: &Trunk, change: &Waiting) -> Result<Outlook> {
    let (sought, from) = (Sought::Named(change.name.clone()), trunk.line.seen(change.trunk, change.at)?.0);
    let birth = trunk.lineage(from)?.birth(&sought, from).and_then(|(at, each)| Some((at, each.after.clone()?.name)));
    let followed = match birth {
        // The trunk may have had a finished task of that name all along.
        Some((at, name)) if change.is_filing() => trunk.follow(&Sought::Named(name), at)?,
        None if change.is_filing() => Followed::NotYet,
        _ => trunk.follow(&sought, from)?,
    };
    let (name, until) = match &followed {
        Followed::Listed(name) => (name, 0),
        Followed::Lost(lost) => (&lost.last.name, lost.removed - 1),
        Followed::NotYet => return unlisted(trunk, change, from),
    };
    if has_had(trunk, change, name, from, until)? {
        return Ok(Outlook::Over);
    }
    Ok(match followed {
        Followed::Lost(lost) => Outlook::Stranded(Some(lost)),
        _ => Outlook::Waits(name.clone()),
    })
}

/// For an item that the trunk has not had. It goes wherever its file has gone.
fn unlisted(trunk: &Trunk, change: &Waiting, from: Position) -> Result<Outlook> {
    let Some(name) = moved(trunk, &change.name, from)? else { return Ok(Outlook::Stranded(None)) };
    let is_displaced = change.is_filing() && name.id.serial().is_some() && trunk.has(&name.id);
    Ok(if is_displaced { Outlook::Displaced } else { Outlook::Waits(name) })
}

/// The name that an item which was on its way to the trunk at `from` has now. `None` if its file is gone.
pub fn moved(trunk: &Trunk, name: &Name, from: Position) -> Result<Option<Name>> {
    let (lineage, settings) = (trunk.lineage(from)?, trunk.history.settings);
    let in_moved_folder = || Some(lineage.folder_now(name.file.parent()?, from)?.join(name.file.file_name()?));
    let file: Option<Utf8PathBuf> = match lineage.file_now(&name.file, from) {
        _ if trunk.files.contains_key(&name.file) => Some(name.file.clone()),
        Some(file) if !settings.is_backlog(&file) => in_moved_folder().or(Some(file)),
        other => other,
    };
    let id = |file: &Utf8PathBuf| {
        name.id.local_part().map_or(name.id.clone(), |local| ItemId::local(settings.format.scope_of(file), local))
    };
    Ok(file.map(|file| Name { id: id(&file), title: name.title.clone(), file }))
}

/// Whether any of the item's versions since `from` ends the change.
fn has_had(trunk: &Trunk, change: &Waiting, name: &Name, from: Position, until: Position) -> Result<bool> {
    let versions: Vec<(Position, Name)> = {
        let lineage = trunk.lineage(from)?;
        let past = lineage.past(name, from, until);
        let first = past.first().map_or(Some(name), |(_, each)| each.before.as_ref().map(|listed| &listed.name));
        let later = past.iter().filter_map(|(at, each)| Some((*at, &each.after.as_ref()?.name)));
        first.map(|name| (from, name)).into_iter().chain(later).map(|(at, name)| (at, name.clone())).collect()
    };
    let mut last_value = if let Edit::Field(edit) = &change.edit { edit.was.clone() } else { None };
    for (position, name) in versions {
        let Some(commit) = trunk.line.at(position)? else { continue };
        let Some(file) = trunk.history.file_at(commit.tree, &name.file)? else { continue };
        let Some(item) = file.find(&name.id).find(|item| item.title() == name.title) else { continue };
        let is_over = match &change.edit {
            Edit::Item { draft, .. } => has_body(&file, &item, &draft.body),
            Edit::File { .. } => true,
            Edit::Note { label, text } => item.has_note(label, text),
            Edit::Field(edit) => {
                let value = item.value(&edit.name);
                match last_value.replace(value.clone()) {
                    Some(last) => !same_value(&last, &value) && ends(edit, &value, &commit),
                    None => same_value(&value, &edit.value),
                }
            }
        };
        if is_over {
            return Ok(true);
        }
    }
    Ok(false)
}

/// Whether the trunk, by changing a field to this value, has had the edit or overruled it. An older value that a sync
/// was already bringing does neither.
fn ends(edit: &FieldEdit, value: &str, commit: &Commit) -> bool {
    let is_among = |values: &[String]| values.iter().any(|each| same_value(each, value));
    let is_late = is_among(&edit.expected) || (is_sync(&commit.message) && is_among(&edit.replaced));
    same_value(value, &edit.value) || !is_late
}

/// The new item `name`, if these files have it already: under its own ID or renumbered, by a sync or by hand. `twins`
/// items had its title before.
pub fn as_filed<'f>(name: &Name, twins: usize, files: &'f BacklogFiles) -> Option<(&'f BacklogFile, Item<'f>)> {
    let listed = files.get(&name.file).into_iter().flat_map(|file| file.items().map(move |item| (&**file, item)));
    let mut titled: Vec<_> = listed.filter(|(_, item)| item.title() == name.title).collect();
    let has_one_more = titled.len() > twins;
    if name.id.serial().is_none() {
        let open = titled.iter().rposition(|(_, item)| !item.unit().status.is_closed());
        return open.map(|index| titled.remove(index)).or_else(|| has_one_more.then(|| titled.pop())?);
    }
    let mut with_id = files.values().flat_map(|file| file.find(&name.id).map(move |item| (&**file, item))).peekable();
    let is_renumbered = has_one_more && (!name.id.is_numbered() || with_id.peek().is_some());
    with_id
        .find(|(_, item)| keeps_the_subject(&name.title, &item.title()))
        .or_else(|| is_renumbered.then(|| titled.pop())?)
}
