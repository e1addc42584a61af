//! What a commit message says about locks.

use itertools::Itertools;

use super::{ARROW, Ended, SUBJECT, Transfer, Verb};
use crate::values::{Holder, ItemId, Lock, LockValue, Status, Time};

/// One `Lock acquired:`, `Lock refreshed:` or `Lock released:` line, with the trailers that belong to it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Step {
    pub verb: Verb,
    pub id: ItemId,
    pub lock: Option<Lock>,
    /// The lock that it ends or renews, from `Backlock-Former`, where the commit's parent does not show that one.
    pub former: Option<Lock>,
    /// The holds that have ended, with this line or before it, from `Backlock-Ended`.
    pub ended: Vec<Ended>,
    /// When the hold began, from `Backlock-Acquired`.
    pub acquired: Option<Time>,
    pub transfer: Option<Transfer>,
    /// Who made the change, from `Backlock-By`.
    pub by: Option<Holder>,
    /// The date of the commit that a squash message quotes.
    pub quoted_at: Option<Time>,
    /// When that commit counts as made, from `Backlock-Order`.
    pub order: Option<Time>,
    pub reason: Option<ReleaseReason>,
}

impl Step {
    /// When it happened, if the message says so.
    pub fn stated_time(&self) -> Option<Time> {
        if self.verb == Verb::Acquired { self.acquired.or(self.quoted_at) } else { self.quoted_at }
    }
}

/// Why a `Lock released:` line is no ordinary release.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum ReleaseReason {
    /// It takes back an acquire that lost a race to this holder.
    Withdrawn(Holder),
    /// It clears this branch's copy of a lock whose hold had ended elsewhere. Only older releases write it.
    CatchUp,
}

/// One `Claim acquired:`, `Claim refreshed:` or `Claim released:` line.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ClaimStep {
    pub verb: Verb,
    pub pattern: String,
    pub lock: Option<Lock>,
}

#[derive(Clone, Debug, Default)]
pub struct LockMessage {
    /// Oldest first.
    pub steps: Vec<Step>,
    pub claims: Vec<ClaimStep>,
    pub(super) acquired: Vec<(ItemId, Time)>,
    /// A trailer with no lock line above it, as people type one, speaks for the whole commit.
    pub loose_transfer: Option<Transfer>,
    /// Items whose Status was chosen on purpose, over what another branch had set.
    pub chosen: Vec<(ItemId, Status)>,
    pub by: Option<Holder>,
    /// Whether the message joins those of several lock commits.
    pub is_squash: bool,
    /// Whether it is a lock command's own, and not one that quotes such a message.
    pub is_command: bool,
    /// Whether the `done` that it writes holds only once the branch has landed, from `Backlock-Landing`.
    pub awaits_landing: bool,
    /// Whether its locks were put on a branch on purpose, though the project uses the ledger: `Backlock-Advisory`.
    pub is_advisory: bool,
    /// When the commit counts as made, from `Backlock-Order`, if its date would put it before changes that it knew of.
    pub order: Option<Time>,
    /// The trunk's commit that the writer had fetched, from `Backlock-Trunk`.
    pub trunk: Option<String>,
}

impl LockMessage {
    pub fn parse(message: &str) -> Self {
        let mut said = LockMessage::default();
        let (mut group, mut quoted_at) = (0, None);
        for line in message.lines().map(|line| line.trim().trim_start_matches(['*', '-', '>', ' '])) {
            let (key, value) = line.split_once(':').unwrap_or((line, ""));
            let (key, value) = (key.to_ascii_lowercase(), value.trim());
            if let Some(step) = read_step(&key, value, quoted_at) {
                said.steps.push(step);
            } else if let Some((verb, pattern, lock)) = read_line("claim ", &key, value) {
                said.claims.push(ClaimStep { verb, pattern: pattern.to_owned(), lock });
            } else if let Some(trailer) = key.strip_prefix("backlock-") {
                said.read_trailer(trailer, value, group);
            } else if !line.is_empty() {
                group = said.steps.len();
                if key == "date" {
                    let date = chrono::DateTime::parse_from_str(value, "%a %b %e %T %Y %z").ok();
                    quoted_at = date.map(|date| Time::from_seconds(date.timestamp()));
                }
            }
        }
        said.is_squash =
            message.lines().skip(1).any(|line| line.trim_start_matches(['*', '-', ' ']).starts_with(SUBJECT));
        said.is_command = message.starts_with(SUBJECT) && !said.is_squash;
        // `git merge --squash` lists the newest commit first; hosts list the oldest first.
        if message.lines().any(|line| line.trim() == "Squashed commit of the following:") {
            said.steps.reverse();
        }
        said
    }

    /// A trailer speaks for the steps from `group` on. One that cannot be read says nothing.
    fn read_trailer(&mut self, name: &str, value: &str, group: usize) -> Option<()> {
        let is_loose = group == self.steps.len();
        let steps = self.steps[group..].iter_mut();
        match name {
            "handoff" | "override" => {
                let transfer =
                    if name == "handoff" { Transfer::Handoff } else { Transfer::Override { reason: value.to_owned() } };
                steps.for_each(|step| step.transfer = Some(transfer.clone()));
                if is_loose {
                    self.loose_transfer = Some(transfer);
                }
            }
            "acquired" => {
                let (id, at) = value.rsplit_once(' ')?;
                let (id, at) = (ItemId::new(id), at.parse().ok()?);
                steps.filter(|step| step.id == id).for_each(|step| step.acquired = Some(at));
                self.acquired.push((id, at));
            }
            "former" => {
                let (id, lock) = value.rsplit_once(' ')?;
                let (id, lock) = (ItemId::new(id), LockValue::parse(lock));
                steps.filter(|step| step.id == id).for_each(|step| step.former = lock.held().cloned());
            }
            "ended" => {
                let (acquired, lock, id) = value.rsplitn(3, ' ').collect_tuple()?;
                let (id, lock) = (ItemId::new(id), LockValue::parse(lock).held()?.clone());
                let ended = Ended { lock, acquired: acquired.parse().ok()? };
                steps.filter(|step| step.id == id).for_each(|step| step.ended.push(ended.clone()));
            }
            "order" => {
                self.order = value.parse().ok();
                steps.for_each(|step| step.order = self.order);
            }
            "advisory" => self.is_advisory = true,
            "landing" => self.awaits_landing = true,
            "trunk" => self.trunk = Some(value.to_owned()),
            "withdrawn" => {
                let winner = Holder::as_typed(value.rsplit(' ').next()?);
                steps.for_each(|step| step.reason = Some(ReleaseReason::Withdrawn(winner.clone())));
            }
            "catch-up" => steps.for_each(|step| step.reason = Some(ReleaseReason::CatchUp)),
            "status" => {
                let (id, status) = value.split_once(" -> ")?;
                self.chosen.push((ItemId::new(id), Status::parse(status)));
            }
            "by" => {
                self.by = Some(Holder::as_typed(value));
                steps.for_each(|step| step.by.clone_from(&self.by));
            }
            _ => return None,
        }
        Some(())
    }

    pub fn steps_of(&self, id: &ItemId) -> impl DoubleEndedIterator<Item = &Step> {
        self.steps.iter().filter(move |step| step.id == *id)
    }

    /// When the message says that the hold behind `lock` began.
    pub fn acquired(&self, id: &ItemId, lock: &Lock) -> Option<Time> {
        let is_anothers = |at: Time| {
            let stated = self.steps_of(id).filter(|step| step.acquired == Some(at));
            let mut owners = stated.filter_map(|step| step.lock.as_ref()).peekable();
            owners.peek().is_some() && owners.all(|owner| owner.holder != lock.holder)
        };
        let times = self.acquired.iter().filter(|(each, _)| each == id).map(|(_, at)| *at);
        times.filter(|at| *at <= lock.expires && !is_anothers(*at)).max()
    }

    /// The last acquire time that the message gives for this item, whoever the holder was.
    pub fn last_acquired(&self, id: &ItemId) -> Option<Time> {
        self.acquired.iter().filter(|(each, _)| each == id).map(|(_, at)| *at).max()
    }

    /// The last handoff or override of this item that the message records.
    pub fn transfer(&self, id: &ItemId) -> Option<&Transfer> {
        self.steps_of(id).rev().find_map(|step| step.transfer.as_ref()).or(self.loose_transfer.as_ref())
    }

    /// A handoff or override that names no item, such as that of a claim.
    pub fn any_transfer(&self) -> Option<&Transfer> {
        self.loose_transfer.as_ref().or(self.steps.iter().find_map(|step| step.transfer.as_ref()))
    }

    pub fn chose_status(&self, id: &ItemId) -> bool {
        self.chosen.iter().any(|(each, _)| each == id)
    }
}

/// The verb, the name and the lock of a line such as `Lock acquired: NAME -> Lock: VALUE`.
fn read_line<'a>(noun: &str, key: &str, value: &'a str) -> Option<(Verb, &'a str, Option<Lock>)> {
    let word = key.strip_prefix(noun)?;
    let verb = [Verb::Acquired, Verb::Refreshed, Verb::Released].into_iter().find(|verb| verb.to_string() == word)?;
    let (name, lock) = value.rsplit_once(ARROW)?;
    let lock = LockValue::parse(lock).held().cloned();
    (lock.is_none() == (verb == Verb::Released)).then_some((verb, name.trim(), lock))
}

fn read_step(key: &str, value: &str, quoted_at: Option<Time>) -> Option<Step> {
    let (verb, id, lock) = read_line("lock ", key, value)?;
    let id = Some(ItemId::new(id)).filter(|id| !id.as_str().is_empty())?;
    Some(Step {
        verb,
        id,
        lock,
        former: None,
        ended: Vec::new(),
        acquired: None,
        transfer: None,
        by: None,
        quoted_at,
        order: None,
        reason: None,
    })
}
