//! The marks that work commits carry.

use super::mark::{Histories, Mark, Source, Subject};
use super::report::Outcome;
use crate::git::{Id, Repo};
use crate::model::holds::{Basis, End, Event, How, Timeline};
use crate::observe::history::{History, LockChange, StatusEvent};
use crate::values::message::Verb;
use crate::values::{Result, Status};

/// Also returns each change of Status.
pub fn read(history: &History, commits: &[Id], histories: &mut Histories) -> Result<Vec<StatusEvent>> {
    let mut statuses = Vec::new();
    for commit in commits {
        let events = history.events(*commit)?;
        for (id, change) in events.locks {
            let subject = Subject::Item(id);
            let read = if histories.of(&subject).is_some() { history.lock_events(&change)? } else { Vec::new() };
            let said_in = if change.message.is_command { Source::Command } else { Source::Quoted };
            let mut marks = Vec::from_iter(read.into_iter().map(|each| match each.step {
                Some(step) => Mark::new(each.event, said_in, &each.commit, Some(step.verb)),
                None => Mark::new(each.event, Source::Typed, &each.commit, None),
            }));
            // Of the holds that a squash tells of, only the last left the item as the commit has it.
            if let Some(last) = marks.last_mut().filter(|last| last.end().is_some_and(|end| end.how == How::Release)) {
                last.outcome = outcome(history, &change)?;
            }
            histories.add(&subject, marks);
        }
        for event in events.statuses.iter().filter(|event| event.after.is_closed()) {
            let at = history.repo.commit(*commit)?.authored;
            if let Some(each) = histories.of(&Subject::Item(event.id.clone())) {
                each.closings.push((at, event.after.clone()));
            }
        }
        statuses.extend(events.statuses);
    }
    Ok(statuses)
}

fn outcome(history: &History, change: &LockChange) -> Result<Option<Outcome>> {
    let (tree, likely) = (change.commit.tree, change.before.as_ref().map_or("".into(), |before| before.file.as_path()));
    let Some(placed) = history.locate(tree, &change.id, likely)? else { return Ok(None) };
    let status = placed.entry.unit.status;
    let file = if status == Status::Blocked { history.file_at(tree, &placed.file)? } else { None };
    Ok(Some(Outcome {
        on_branch: status == Status::Done && change.message.is_command && change.message.awaits_landing,
        blocker: file.and_then(|file| file.item_at(placed.at)?.notes("Blocker").last()),
        ..Outcome::leaving(status)
    }))
}

/// A lock that is written on top of its own end is a new hold, however alike they look. Lock commands give it an
/// acquire time of its own; for one that was typed, or that an older release took within the second, this does.
pub fn separate_retakes(repo: &Repo, marks: &mut [Mark]) -> Result<()> {
    for index in 0..marks.len() {
        let (earlier, later) = marks.split_at_mut(index);
        let (Event::Held(hold), commit) = (later[0].event.clone(), later[0].commit.id) else { continue };
        if later[0].source == Source::Ledger || later[0].verb == Some(Verb::Refreshed) {
            continue;
        }
        let names_it = |end: &End| end.lock.holder == *hold.holder() && end.acquired == Some(hold.acquired);
        let is_alike = |end: &End| names_it(end) || (end.lock == hold.lock && hold.basis != Basis::Stated);
        let mut is_retaken = false;
        for mark in
            earlier.iter().filter(|mark| mark.end().is_some_and(|end| end.how != How::Replaced && is_alike(end)))
        {
            // A squash is made on top of whatever landed before it, though its lines may be older.
            let may_precede = later[0].source != Source::Quoted || mark.commit.id == commit;
            is_retaken = is_retaken || (may_precede && repo.is_ancestor(mark.commit.id, commit)?);
        }
        let known = || earlier.iter().map(|mark| mark.event.clone()).collect::<Timeline>();
        let Some(acquired) = is_retaken.then(|| known().unused_time(hold.holder(), hold.acquired)) else { continue };
        for Mark { event, commit: own, .. } in later {
            match event {
                Event::Held(each) if each.id() == hold.id() && repo.is_ancestor(commit, own.id)? => {
                    (each.acquired, each.basis) = (acquired, Basis::Stated)
                }
                Event::Ended(end) if names_it(end) && repo.is_ancestor(commit, own.id)? => {
                    end.acquired = Some(acquired)
                }
                _ => {}
            }
        }
    }
    Ok(())
}
