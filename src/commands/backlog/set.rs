//! `set`: changing an item's fields, with no lock taken.

use crate::backlog::{Amendment, Field, StatusChange, Vocabulary, is_field_name};
use crate::commands::Session;
use crate::commands::locks::release::status_for;
use crate::commands::write::{self, Amendments, Move, Onto, Plan, Remarks};
use crate::model::{ItemReport, ItemState, LockCopy};
use crate::observe::{Scope, Snapshot};
use crate::values::text::{distinct, one_line};
use crate::values::{Error, FREE, ItemId, Result, Status, is_nothing};

/// `fields` are names and values, as the user typed them. Of two for one field, the later counts.
pub fn set(session: &Session, ids: &[ItemId], fields: &[(String, String)]) -> Result<Vec<ItemReport>> {
    if let Some((name, _)) = fields.iter().find(|(name, _)| !is_field_name(name)) {
        return Err(Error::usage(format!("`{name}` cannot be the name of a field"))
            .hint("Use a few words of letters and digits, as in --field Owner=ann."));
    }
    if let Some((name, _)) = fields.iter().find(|(name, _)| ["title", "id"].contains(&name.to_lowercase().as_str())) {
        let hint = "Edit the task file; the item keeps its lock and its Status. `backlock renumber` gives a fresh ID.";
        return Err(Error::usage(format!("`set` does not change an item's {}", name.to_lowercase())).hint(hint));
    }
    let done = write::change_locks(session, Scope::All, Onto::Current, |snapshot| {
        let (view, mut moves, mut uncommitted, mut reports) = (snapshot.view, Vec::new(), Vec::new(), Vec::new());
        for state in snapshot.each_once(ids, |snapshot, id| snapshot.own_item(id, &session.me.holder))? {
            let change = change(session, snapshot, state, fields)?;
            // An item that was filed here and not yet committed has no place in a commit.
            if !change.belongs_in_ledger(view) && state.head.is_none() && state.working.is_some() {
                reports.push(ItemReport { status: change.new_status(), ..state.report(view.now) });
                uncommitted.push(change);
            } else {
                moves.push(change);
            }
        }
        write::write_uncommitted(session.repo, &view.settings, &Plan::of(uncommitted))?;
        Ok((Plan::of(moves), reports))
    })?;
    Ok([done.items, done.answer].concat())
}

fn change(session: &Session, snapshot: &Snapshot, state: &ItemState, typed: &[(String, String)]) -> Result<Move> {
    let (holder, now) = (&session.me.holder, snapshot.view.now);
    if let Some(rival) = state.rival_of(holder, now) {
        let hint = format!("Leave the change to {}, or wait until the item is released.", rival.lock.holder);
        return Err(state.refusal(rival, now).hint(hint));
    }
    if state.missing.is_some() {
        return dismissal(session, snapshot, state, typed);
    }
    state.obstacle().map_or(Ok(()), Err)?;
    let placed = state.current.as_deref().or(state.placed()).ok_or_else(|| snapshot.unknown(&state.id))?;
    let words = Vocabulary { format: &snapshot.view.settings.format, is_strict: placed.entry.is_strict };
    let (mut status, mut remarks, mut fields) = (StatusChange::Keep, Remarks::default(), Vec::new());
    for (name, value) in typed {
        let (field, value) = (words.field(name.as_bytes()), one_line(value));
        let name = field.map_or(name.as_str(), |field| field.name()).to_owned();
        fields.retain(|(earlier, _): &(String, String)| earlier.to_lowercase() != name.to_lowercase());
        match field {
            Some(Field::Lock) => {
                return Err(Error::usage("`set` does not change a Lock").hint("Use `backlock acquire` or `release`."));
            }
            Some(Field::Status) if Status::parse(&value) == Status::Unset => {
                return Err(Error::usage("a Status is a word such as ready or done"));
            }
            Some(Field::Status) => status = StatusChange::Set(status_for(session, snapshot, state, &value)),
            Some(Field::Test) => remarks.test = Some(value),
            Some(Field::Deps) => fields.push((name, deps(snapshot, state, &value)?)),
            Some(Field::Priority) if !is_nothing(&value) && words.priority(&value).is_none() => {
                session.warn(format!("`{value}` is not a Priority that backlock knows, so `next` will rank it last"));
                fields.push((name, value));
            }
            _ => fields.push((name, if value.is_empty() { FREE.to_owned() } else { value })),
        }
    }
    // A field that the item has no place for must be found out before anything changes.
    let mut rehearsal = Amendments::new(&snapshot.view.settings);
    rehearsal.add(&[placed], Amendment { fields: fields.clone(), ..Amendment::default() });
    let mut versions = snapshot.backlog_files().filter(|file| file.path == placed.file);
    if let Some(file) = versions.find(|file| file.find(&placed.entry.id).next().is_some()) {
        rehearsal.in_text(&file.path, &file.source)?;
    }
    // Nobody holds an item that is closed or blocked.
    let ends_work = matches!(&status, StatusChange::Set(new) if new.is_closed() || *new == Status::Blocked);
    let held = if ends_work { state.held_by(holder) } else { None };
    if held.is_some() {
        session.note(format!("your lock on {} ends with this", state.id));
    }
    Ok(Move { remarks, fields, ..confirming(state, held, status) })
}

/// A change to the item, which also ends the lock `held`.
fn confirming(state: &ItemState, held: Option<&LockCopy>, status: StatusChange) -> Move {
    Move { keeps_lock: held.is_none(), confirms: true, ..Move::release(state, held, status) }
}

/// A Status for an item that no file has any more is a person's answer to the question about it.
fn dismissal(session: &Session, snapshot: &Snapshot, state: &ItemState, typed: &[(String, String)]) -> Result<Move> {
    if !typed.iter().any(|(name, _)| Field::named(name.as_bytes()) == Some(Field::Status)) {
        let message = format!("{} has been removed from the trunk", state.id);
        return Err(Error::input(message).hint("See `backlock status`."));
    }
    session.note(format!("{} is in no task file, so what was left of it is dropped", state.id));
    let has_status = state.record.is_some() || state.elsewhere.is_some() || state.is_in_history;
    let status = if has_status { StatusChange::Set(Status::Rejected) } else { StatusChange::Keep };
    Ok(confirming(state, state.held_by(&session.me.holder).filter(|held| held.lock.is_live(snapshot.view.now)), status))
}

/// The value that names these items in the item's own file.
fn deps(snapshot: &Snapshot, state: &ItemState, typed: &str) -> Result<String> {
    let mut names = Vec::new();
    for typed in typed.split(',').map(str::trim).filter(|each| !is_nothing(each)) {
        let needed = snapshot.named(&ItemId::new(typed))?;
        if needed.id == state.id {
            return Err(Error::usage(format!("{} cannot depend on itself", state.id)));
        }
        let is_beside = needed.placed().map(|placed| &placed.file) == state.placed().map(|placed| &placed.file);
        names.push(if is_beside { needed.id.unscoped() } else { needed.id.as_str() });
    }
    Ok(if names.is_empty() { FREE.to_owned() } else { distinct(&names).join(", ") })
}
