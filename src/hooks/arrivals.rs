//! post-merge and post-rewrite: what has just arrived that somebody should hear of. Read-only.

use super::delta::Delta;
use super::you::You;
use super::{graded, judge};
use crate::backlog::{Field, Notice};
use crate::git::{Id, Repo, parse_id};
use crate::model::rules::{Finding, Spot, values};
use crate::observe::history::History;
use crate::store::settings::Settings;
use crate::system::{clock, files};
use crate::values::Result;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Route {
    Merge,
    /// The result is staged and HEAD has not moved.
    Squash,
    Rebase,
}

pub struct Loss {
    pub spot: Spot,
    pub notice: Notice,
    pub is_yours: bool,
}

#[derive(Default)]
pub struct Arrivals {
    /// Yours first.
    pub losses: Vec<Loss>,
    pub findings: Vec<Finding>,
}

pub fn arrivals(repo: &Repo, route: Route) -> Result<Arrivals> {
    let Some(start) = start(repo, route)? else { return Ok(Arrivals::default()) };
    let settings = Settings::load(repo)?;
    let history = History::new(repo, &settings);
    let tree = if route == Route::Squash { repo.staged_tree()? } else { repo.tree_of(repo.head()?)? };
    let delta = Delta::new(&history, vec![start], &[], tree, clock::now()?)?;
    let (mut losses, mut found) = (Vec::new(), judge::duplicates(&delta)?);
    for item in &delta.items {
        found.extend(values::lock_on_closed(item));
        for notice in item.new_notices() {
            let mut you = You::in_worktree(repo, None)?;
            item.before.iter().try_for_each(|old| you.recognise(&history, start, old))?;
            losses.push(Loss { spot: item.item.spot(Field::Lock), is_yours: you.are(&notice.loser), notice });
        }
    }
    losses.sort_by_key(|loss| !loss.is_yours);
    Ok(Arrivals { losses, findings: graded(&settings, found).collect() })
}

/// Where the branch stood before.
fn start(repo: &Repo, route: Route) -> Result<Option<Id>> {
    // A `git reset` in the middle of a rebase overwrites ORIG_HEAD, but not the rebase's own note of it.
    for note in ["rebase-merge/orig-head", "rebase-apply/orig-head"] {
        if route == Route::Rebase
            && let Some(noted) = files::read_text(&repo.git_dir().join(note))?
        {
            return Ok(parse_id(&noted));
        }
    }
    repo.resolve(if route == Route::Squash { "HEAD" } else { "ORIG_HEAD" })
}
