//! The compare-and-swap that every change goes through: fetch, decide, push, and if that fails, look and decide again.

use std::time::{Duration, Instant};

use crate::commands::{Reads, Session, fetch};
use crate::git::{Cause, Id, Push, PushFailure, Remote};
use crate::observe::View;
use crate::store::ledger::{self, Update};
use crate::values::message::Message;
use crate::values::{Error, Kind, Result};

/// Only lost races last this long. A ref takes one write at a time, so 200 writers need minutes over a network.
const PATIENCE: Duration = Duration::from_secs(600);
const LONGEST_PAUSE: Duration = Duration::from_secs(60);
/// One run of a slow hook may outlast all patience, and a lost race still deserves more tries.
const FEWEST_TRIES: u32 = 3;
/// A refusal that is no collision is believed after this many tries, even though the ref keeps moving.
const MOST_REFUSALS: u32 = 4;
/// A collision with a ref that does not move is a server's stale lock, or a winner that is slow to finish.
const MOST_STALLS: u32 = 6;

const OUTRACED: &str = "Others kept writing first. Run the command again.";

/// A commit that is ready to be pushed.
pub struct Proposal {
    pub commit: Id,
    pub target: Target,
}

pub enum Target {
    Ledger,
    /// The branch's name on the remote.
    Branch(String),
}

/// A push that reported failure, to be judged by the next fetch.
struct UnconfirmedPush<T> {
    proposal: Proposal,
    decided_on: Option<Id>,
    failure: PushFailure,
    answer: T,
}

#[derive(Default)]
struct Failures {
    all: u32,
    refusals: u32,
    stalls: u32,
    /// What the last pause has left of its window.
    window: Duration,
}

pub fn propose(session: &Session, view: &View, update: &Update, message: Message) -> Result<Proposal> {
    view.settings.unknown_protocol.clone().map_or(Ok(()), Err)?;
    Ok(Proposal { commit: view.ledger.commit(update, message, &session.signature(view))?, target: Target::Ledger })
}

/// Calls `decide` on a fresh view until what it proposes has landed, or it proposes nothing.
pub fn publish<T>(
    session: &Session,
    reads: Reads,
    mut decide: impl FnMut(&View) -> Result<(Option<Proposal>, T)>,
) -> Result<T> {
    session.with_clone_lock(|| {
        let start = Instant::now();
        let mut failures = Failures::default();
        let mut unconfirmed: Option<UnconfirmedPush<T>> = None;
        loop {
            let attempt = Instant::now();
            let view = fetch::fetch(session, reads).map_err(|error| match unconfirmed {
                Some(_) => in_doubt("the push failed, and whether it landed is unknown", error),
                None => error,
            })?;
            if let Some(push) = unconfirmed.take() {
                let tip = remote_tip(session, &view, &push.proposal.target)?;
                if tip.map_or(Ok(false), |tip| session.repo.is_ancestor(push.proposal.commit, tip))? {
                    return Ok(push.answer);
                }
                let has_moved = tip != push.decided_on;
                if failures.is_final(push.failure.cause, has_moved, start.elapsed()) {
                    let error = failed(&view, &push.proposal.target, &push.failure);
                    let is_outraced = has_moved && push.failure.cause == Cause::Collision;
                    return Err(if is_outraced { error.hint(OUTRACED) } else { error });
                }
            }
            view.check_remote(session.repo)?;
            view.loss.clone().map_or(Ok(()), Err)?;
            let (proposal, answer) = decide(&view)?;
            let Some(proposal) = proposal else { return Ok(answer) };
            let decided_on = remote_tip(session, &view, &proposal.target)?;
            let Some(failure) = send(session, &view, &proposal)? else { return Ok(answer) };
            if failure.cause == Cause::Collision && start.elapsed() > Duration::from_secs(3) {
                session.note("others are writing too; trying again");
            }
            std::thread::sleep(failures.pause(&failure, attempt.elapsed()));
            unconfirmed = Some(UnconfirmedPush { proposal, decided_on, failure, answer });
        }
    })
}

fn remote_tip(session: &Session, view: &View, target: &Target) -> Result<Option<Id>> {
    match (target, &view.remote) {
        (Target::Branch(name), Some(remote)) => session.repo.resolve(&format!("refs/remotes/{remote}/{name}")),
        (Target::Branch(_), None) => Ok(None),
        (Target::Ledger, _) => Ok(view.ledger.tip),
    }
}

fn send(session: &Session, view: &View, Proposal { commit, target }: &Proposal) -> Result<Option<PushFailure>> {
    let (name, old) = (view.settings.lock_ref.as_str(), view.ledger.tip);
    match (target, &view.remote) {
        (Target::Branch(_), None) => Ok(None),
        (Target::Branch(branch), Some(remote)) => {
            session.push(remote, &Push::Branch { commit: *commit, name: &format!("refs/heads/{branch}") })
        }
        (Target::Ledger, None) => match session.repo.update_ref(name, old, *commit, "backlock") {
            Ok(()) => Ok(None),
            Err(error) if session.repo.resolve(name)? != old => {
                Ok(Some(PushFailure { words: error.message, cause: Cause::Collision }))
            }
            Err(error) => Err(error),
        },
        (Target::Ledger, Some(remote)) => {
            let copy = ledger::local_name(session.repo, &view.settings, name);
            let failure = session.push(remote, &Push::Swap { name, old, new: Some(*commit), copy: &copy })?;
            if failure.is_none() && session.repo.resolve(&copy)? != Some(*commit) {
                // The change stands either way, and the next fetch brings it.
                session.repo.update_ref(&copy, old, *commit, "backlock").ok();
            }
            Ok(failure)
        }
    }
}

impl Failures {
    fn is_final(&mut self, cause: Cause, has_moved: bool, elapsed: Duration) -> bool {
        self.all += 1;
        self.stalls = if has_moved { 0 } else { self.stalls + 1 };
        self.refusals += u32::from(cause != Cause::Collision);
        let is_believed = match cause {
            Cause::Hook | Cause::NoRoom => true,
            Cause::Collision => self.stalls >= MOST_STALLS,
            Cause::Unanswered | Cause::Refusal => !has_moved || self.refusals >= MOST_REFUSALS,
        };
        is_believed || (elapsed > PATIENCE && self.all >= FEWEST_TRIES)
    }

    /// Full jitter over a window that each lost attempt widens, by more the longer it took, since that grows with the
    /// crowd. A quick attempt does not show that the crowd has gone, as it may be pausing too. Only time thins it.
    fn pause(&mut self, failure: &PushFailure, attempt: Duration) -> Duration {
        if failure.cause != Cause::Collision && self.all == 0 {
            return Duration::ZERO;
        }
        let window = (self.window + attempt * 5).clamp(Duration::from_millis(50), LONGEST_PAUSE);
        let pause = window.mul_f64(fastrand::f64());
        self.window = window - pause * 3 / 4;
        pause
    }
}

/// The error of a fetch that was to tell what became of a push.
pub fn in_doubt(doubt: &str, error: Error) -> Error {
    if error.kind != Kind::Unreachable {
        return error;
    }
    let hint = "Treat nothing as granted. Run the same command again once the remote is back.";
    Error { message: format!("{doubt}; {error}"), ..error }.hint(hint)
}

fn failed(view: &View, target: &Target, PushFailure { words, cause }: &PushFailure) -> Error {
    let name = match target {
        Target::Branch(name) => name.as_str(),
        Target::Ledger => view.settings.lock_ref.as_str(),
    };
    let denied =
        |what: &str| Error::new(Kind::Denied, format!("the push to {name} {what}, so nothing changed:\n{words}"));
    match cause {
        Cause::Hook => denied("was stopped by this clone's pre-push hook")
            .hint("Fix what the hook reports, then run the command again."),
        Cause::NoRoom => denied("could not be stored").hint("The remote's disk may be full. Tell whoever runs it."),
        Cause::Collision | Cause::Refusal => denied("was denied").hint(way_round(view, target)),
        Cause::Unanswered => {
            let message = format!("the push to {name} got no answer, so whether it landed is unknown:\n{words}");
            let hint = format!("Run the same command again: it does nothing twice. {}", Remote::timeout_hint());
            Error::new(Kind::Unreachable, message).hint(hint)
        }
    }
}

fn way_round(view: &View, denied: &Target) -> String {
    let ask =
        "Ask for the right to push that ref, or set `lock-ref` in .backlock.toml to a branch that everyone may push.";
    match denied {
        Target::Branch(name) if view.trunk.as_ref().is_some_and(|trunk| trunk.branch == *name) => {
            "If the trunk is protected, take locks on a work branch (`git switch -c NAME`), or add --worktree to `acquire` or `next`.".into()
        }
        Target::Branch(_) => "Make `git push` work on this branch, then run the command again.".into(),
        Target::Ledger if view.is_shared() => format!(
            "{ask} If you may push only your own branch, take an advisory lock there: `backlock acquire ID --on-branch`."
        ),
        Target::Ledger => ask.into(),
    }
}
