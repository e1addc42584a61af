//! What one of the trunk's commits did to the backlog.

use crate::git::Commit;
use crate::model::identity::{Listed, Step, Transition, step};
use crate::model::mention::is_revert;
use crate::model::trunk::Cause;
use crate::observe::history::{History, StatusEvent};
use crate::values::{Id, Result};

pub fn between(history: &History, before: Id, after: Id) -> Result<Step> {
    history.with_versions(&history.changed_files(before, after)?, step)
}

/// With the cause of each change of Status, which a merge has from one of the commits that it brings.
pub fn of(history: &History, commit: &Commit) -> Result<Step> {
    let read = || {
        let (repo, previous) = (history.repo, history.trunk_before(commit));
        let mut step = between(history, repo.tree_of(previous)?, commit.tree)?;
        let brought = match commit.parents[..] {
            [] => Vec::new(),
            [_] => vec![commit.id],
            _ => repo.commits_between(previous.as_slice(), &[commit.id])?,
        };
        let (has_new_status, mut events) = (step.transitions.iter().any(sets_status), Vec::new());
        for id in brought {
            let message = &repo.commit(id)?.message;
            step.restores |= !step.transitions.is_empty() && is_revert(message);
            if has_new_status || message.contains("Backlock-Status") {
                events.extend(history.events(id)?.statuses);
            }
        }
        let unexplained = if previous.is_none() { Cause::FirstCommit } else { Cause::Edit };
        for each in step.transitions.iter_mut().filter(|each| sets_status(each)) {
            let found = events.iter().rfind(|event| explains(event, each));
            let (cause, origin) = found.map_or((unexplained, commit.id), |event| (event.cause, event.commit));
            each.cause = Some((cause, origin.to_string()));
        }
        // A command may choose the very Status that the file has, and then only its message tells.
        for event in events.iter().filter(|event| event.before == event.after) {
            let cause = Some((event.cause, event.commit.to_string()));
            if let Some(each) = step.transitions.iter_mut().find(|each| explains(event, each)) {
                each.cause = each.cause.take().or(cause);
            } else if let Some(placed) = history.locate(commit.tree, &event.id, "".into())?
                && placed.entry.unit.status == event.after
            {
                let same = Some(Listed::of(&placed));
                step.transitions.push(Transition { before: same.clone(), after: same, cause, ..Transition::default() });
            }
        }
        Ok((step != Step::default()).then_some(step))
    };
    Ok(history.cache.answer(format_args!("step {}", commit.id), read)?.unwrap_or_default())
}

fn sets_status(transition: &Transition) -> bool {
    let [before, after] =
        [&transition.before, &transition.after].map(|side| side.as_ref().map(|listed| &listed.status));
    after.is_some() && before != after
}

fn explains(event: &StatusEvent, Transition { before, after, .. }: &Transition) -> bool {
    after.as_ref().is_some_and(|after| after.status == event.after)
        && [before, after].into_iter().flatten().any(|listed| listed.name.id == event.id)
}
