//! `land`: rounds until nothing waits that has not been judged.

use std::time::{Duration, Instant};

use serde::Serialize;

use super::queue::{Left, Queue, Queued, Standing};
use super::round::{Lander, News};
use super::test;
use crate::commands::{Reads, Session, fetch, job_worktrees};
use crate::git::{FileChange, Repo};
use crate::observe::{Scope, View};
use crate::store::settings::GitName;
use crate::values::text::{is_list_name, shell_word};
use crate::values::{Error, ItemId, Kind, Result};

#[derive(Default, Serialize)]
pub struct Landed {
    pub landed: Vec<ItemId>,
    pub left: Vec<Left>,
    /// What kept it from going on.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<Error>,
    /// The output of each test that an item failed.
    #[serde(skip)]
    pub logs: Vec<(ItemId, camino::Utf8PathBuf)>,
}

/// The repository, freshly fetched, with the branch that `--base` names in the trunk's place.
pub fn on_base(session: &Session, typed: Option<&GitName>) -> Result<Repo> {
    let (view, repo) = (fetch::fetch(session, Reads::Backlog)?, Repo::open(session.repo.start())?);
    if !view.is_shared() {
        return Err(Error::usage("this needs the shared-ref protocol, whose locks are exclusive")
            .hint("Choose it with `backlock install --shared-ref`."));
    }
    let Some(typed) = typed.map(GitName::as_str) else { return Ok(repo) };
    let remote = view.remote.as_deref().unwrap_or("origin");
    for name in [Some(typed), typed.strip_prefix(&format!("{remote}/"))].into_iter().flatten() {
        if let Some(tip) = repo.resolve(&format!("refs/remotes/{remote}/{name}"))? {
            let trunk = view.settings.find_team_trunk(&repo)?;
            let added = repo.diff(repo.tree_of(trunk.as_ref().map(|trunk| trunk.tip))?, repo.commit(tip)?.tree)?;
            for FileChange { path, .. } in added.into_iter().filter(|file| file.before.is_none()) {
                if is_list_name(&path) && !view.settings.is_backlog(&path) {
                    session.warn(format!("{name} has {path}, which the settings miss; run `backlock init PATH` on that branch, and start from there"));
                }
            }
            let is_trunk = trunk.is_some_and(|trunk| trunk.branch == name);
            return Ok(repo.on_base((!is_trunk).then_some(name)));
        }
    }
    Err(Error::usage(format!("{remote} has no branch {typed}")).hint(format!(
        "Make it, as with `git push {} HEAD:{}`.",
        shell_word(remote),
        shell_word(&format!("refs/heads/{typed}"))
    )))
}

/// How long to wait before the next look at the remote, after waiting in vain since then.
pub fn pause(since: Instant) -> Duration {
    (since.elapsed() / 8).clamp(Duration::from_secs(1), Duration::from_secs(15))
}

/// With no `ids`, all that waits. Work that has failed before gets another try, since the base or the test may be mended.
pub fn land(session: &Session, lander: &Lander, ids: &[ItemId], tell: &dyn Fn(News)) -> Result<Landed> {
    let (mut report, mut blamed, mut since) = (Landed::default(), Vec::<(Queued, String)>::new(), Instant::now());
    loop {
        let view = View::last_known(session.repo)?;
        view.pushed_trunk()?;
        let snapshot = session.snapshot(&view, Scope::All)?;
        let named = snapshot.each_once(ids, |snapshot, id| snapshot.named(id))?;
        let (queue, mut waiting) = (Queue::of(&snapshot)?, Vec::new());
        let stopped_by = report.error.as_ref().and_then(|error| error.message.lines().next()).unwrap_or_default();
        report.left.clear();
        for state in if ids.is_empty() { snapshot.items().collect() } else { named } {
            let reason = match queue.standing(state) {
                Standing::Outside(_) if ids.is_empty() || state.is_landed => continue,
                Standing::Outside(reason) | Standing::Hindered(reason) | Standing::BehindHeld(reason) => reason,
                Standing::Queued(work) => {
                    let blame = blamed.iter().find(|(old, _)| (&old.id, old.tip) == (&work.id, work.tip));
                    waiting.extend(blame.is_none().then_some(work.id));
                    blame.map_or(stopped_by, |(_, reason)| reason).to_owned()
                }
            };
            report.left.push(Left { item: state.id.clone(), reason });
        }
        if waiting.is_empty() || report.error.is_some() {
            job_worktrees::remove_spent(session, &snapshot, &|_| true, true);
            report.logs = blamed.into_iter().map(|(work, _)| (work.id, test::log_of(session.repo, work.tip))).collect();
            return Ok(report);
        }
        let round = lander.round(session, &|work| waiting.contains(&work.id), tell);
        report.landed.extend(round.landed);
        blamed.extend(round.blamed);
        report.error = round.error.or((session.is_cancelled)().then(|| Error::new(Kind::Rule, "it was interrupted")));
        if round.had_turn {
            since = Instant::now();
        } else if report.error.is_none() {
            std::thread::sleep(pause(since));
        }
    }
}
