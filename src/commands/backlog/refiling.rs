//! Giving a fresh ID to an item that waits in the ledger, once the trunk has given its own to another. Its changes and its
//! dependants go with it. Its record needs no change, since that knows it by its title.

use super::ids;
use crate::backlog::{BacklogFile, Edits, Field};
use crate::commands::{Reads, Session, write};
use crate::model::record::{Edit, Waiting};
use crate::observe::{Outlook, Scope, Snapshot, View};
use crate::store::ledger::Update;
use crate::store::settings::Settings;
use crate::values::message::Message;
use crate::values::{ItemId, Result};

/// One commit for each item.
pub fn refile_displaced(session: &Session) -> Result<()> {
    let refile = |view: &View| {
        let snapshot = Snapshot::load(session.history(&view.settings), view, Scope::Files)?;
        let Some(first) = snapshot.pending.iter().find(|each| each.outlook == Outlook::Displaced) else {
            return Ok((None, None));
        };
        let old = first.change.name.clone();
        let serial = ids::next_serial(session, &snapshot, old.id.serial().as_ref())?;
        let (id, mut update) = (serial.id(), Update { reserved: Some(serial), ..Update::default() });
        for each in snapshot.pending.iter().filter(|each| each.outlook != Outlook::Over) {
            let mut change = each.change.clone();
            if change.name == old {
                rename(&mut change, &id, &view.settings);
            }
            if each.change.name == old || !snapshot.trunk_had(&old.id, &change)? {
                rename_mentions(&mut change.edit, &old.id, &id);
            }
            // All are filed anew, since they must stay in order.
            update.settled.push(each.number);
            update.waiting.push(change);
        }
        let message = Message::about(format!("file {} anew as {id}", old.id));
        Ok((Some(write::propose(session, view, &update, message)?), Some((old, id))))
    };
    while let Some((old, id)) = write::publish(session, Reads::Backlog, refile)? {
        session.warn(format!("the trunk has given {} to another item, so \"{:.60}\" is now {id}", old.id, old.title));
    }
    Ok(())
}

fn rename(change: &mut Waiting, id: &ItemId, settings: &Settings) {
    if let Edit::File { text } = &change.edit {
        let file = BacklogFile::new(&change.name.file, text.clone().into_bytes(), &settings.format);
        change.name.file =
            file.items().next().and_then(|item| item.path_as(id, &file.path)).unwrap_or(file.path.clone());
    }
    change.name.id = id.clone();
}

fn rename_mentions(edit: &mut Edit, old: &ItemId, new: &ItemId) {
    let rewrite = |text: &mut String| {
        let mut edits = Edits::default();
        old.mentions_in(text.as_bytes()).into_iter().for_each(|span| edits.replace(span, new.unscoped()));
        *text = String::from_utf8_lossy(&edits.apply(text.as_bytes())).into_owned();
    };
    match edit {
        Edit::File { text } => rewrite(text),
        Edit::Field(edit) if edit.name == Field::Deps.name() => rewrite(&mut edit.value),
        Edit::Item { draft, .. } => {
            let is_old = |dep: &&mut ItemId| *dep == old || **dep == ItemId::new(old.unscoped());
            draft.deps.iter_mut().filter(is_old).for_each(|dep| *dep = ItemId::new(new.unscoped()));
        }
        _ => {}
    }
}
