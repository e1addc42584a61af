//! What others have said to a holder, and whom its locks and claims have turned away. Each arrives once.

use serde::Serialize;

use crate::commands::{Freshness, Session, look};
use crate::store::presence::Roster;
use crate::store::presence::mail::{self, MOST_BYTES, Outbox, Receipts};
use crate::store::settings::Settings;
use crate::system::clock;
use crate::values::text::{count, json, plain_line};
use crate::values::{Holder, Result, Time};

/// How much JSON may come along with another command's result. One message always may.
const ROOM_BESIDE_A_RESULT: usize = 1200;
const MOST_SUBJECT_BYTES: usize = 200;

/// Every text in it is another party's, on one line and free of control codes.
#[derive(Debug, Default, Serialize)]
pub struct Inbox {
    /// The oldest first.
    pub messages: Vec<Received>,
    pub refusals: Vec<TurnedAway>,
    /// How many more wait for the next command.
    pub more: usize,
}

#[derive(Debug, Serialize)]
pub struct Received {
    pub from: Holder,
    pub text: String,
    pub at: Time,
    /// The item or path that it was addressed to.
    pub about: Option<String>,
}

/// Someone who was refused because of the reader's lock or claim.
#[derive(Debug, Serialize)]
pub struct TurnedAway {
    pub from: Holder,
    pub wanted: String,
    pub at: Time,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Selection {
    Unread,
    /// Also those that have been shown, until they expire.
    All,
    /// The unread ones, which stay so.
    Preview,
}

#[derive(Serialize)]
enum Arrival {
    Message(Received),
    Refusal(TurnedAway),
}

struct Delivery {
    id: String,
    at: Time,
    arrival: Arrival,
}

impl Inbox {
    pub fn is_empty(&self) -> bool {
        self.messages.is_empty() && self.refusals.is_empty()
    }

    /// One line for each. Other people's words never start it, and stand in quotes that they cannot close.
    pub fn lines(&self) -> Vec<String> {
        let messages = self.messages.iter().map(|Received { from, text, at, about }| {
            let about = about.as_ref().map(|about| format!(" about {}", json(about))).unwrap_or_default();
            format!("message from {from}{about} at {at}: {}", json(text))
        });
        let refusals = self.refusals.iter().map(|TurnedAway { from, wanted, at }| {
            format!("your lock or claim blocked {from}, who wanted {} at {at}", json(wanted))
        });
        let more = (self.more > 0).then(|| format!("and {}: see `backlock inbox`", count(self.more, "other")));
        messages.chain(refusals).chain(more).collect()
    }

    fn add(&mut self, arrival: Arrival) {
        match arrival {
            Arrival::Message(message) => self.messages.push(message),
            Arrival::Refusal(refusal) => {
                self.refusals.retain(|earlier| (&earlier.from, &earlier.wanted) != (&refusal.from, &refusal.wanted));
                self.refusals.push(refusal);
            }
        }
    }
}

/// What is to come along with the result of any command or tool. It goes by the last fetch and uses no network. What
/// it returns counts as read, so ask only when the answer will be shown.
pub fn receive(session: &Session) -> Result<Inbox> {
    take(session, &Settings::load(session.repo)?, Selection::Unread, ROOM_BESIDE_A_RESULT)
}

/// What [`receive`] would return.
pub fn preview(session: &Session) -> Result<Inbox> {
    take(session, &Settings::load(session.repo)?, Selection::Preview, ROOM_BESIDE_A_RESULT)
}

/// `inbox`: fetches first, and leaves nothing for later.
pub fn inbox(session: &Session, freshness: Freshness, selection: Selection) -> Result<Inbox> {
    take(session, &look(session, freshness)?.0.settings, selection, usize::MAX)
}

fn take(session: &Session, settings: &Settings, selection: Selection, mut room: usize) -> Result<Inbox> {
    let (reader, now) = (&session.me.holder, clock::now()?);
    let mut entries = entries(session, settings, now)?;
    if entries.is_empty() {
        return Ok(Inbox::default());
    }
    Receipts::edit(session.repo, now, |receipts| {
        entries.retain(|entry| selection == Selection::All || !receipts.has(reader, &entry.id));
        let mut inbox = Inbox::default();
        for Delivery { id, at, arrival } in entries {
            let size = json(&arrival).len();
            if inbox.is_empty() || (size <= room && inbox.more == 0) {
                room = room.saturating_sub(size);
                if selection != Selection::Preview {
                    receipts.add(reader, id, at);
                }
                inbox.add(arrival);
            } else {
                inbox.more += 1;
            }
        }
        inbox
    })
}

fn cut(text: &str, most_bytes: usize) -> String {
    plain_line(&text[..text.floor_char_boundary(most_bytes)])
}

/// Messages and then refusals, the oldest first. Anybody can push such refs by hand, so nothing in them is trusted.
fn entries(session: &Session, settings: &Settings, now: Time) -> Result<Vec<Delivery>> {
    let (reader, mut entries) = (&session.me.holder, Vec::new());
    let name = |holder: &Holder| plain_line(holder.as_str()).parse::<Holder>().ok();
    for (_, outbox) in Outbox::last_known(session.repo, settings)? {
        let Some(from) = name(&outbox.holder) else { continue };
        for message in outbox.messages.into_iter().filter(|message| message.to.contains(reader)) {
            let text = cut(&message.text, MOST_BYTES);
            let about = message.about.map(|about| cut(&about, MOST_SUBJECT_BYTES));
            let arrival = Arrival::Message(Received { from: from.clone(), text, at: message.at, about });
            entries.push(Delivery { id: format!("{from} {}", message.id), at: message.at, arrival });
        }
    }
    for refusal in Roster::last_known(session.repo, settings)?.all.iter().flat_map(|each| &each.refusals) {
        let (Some(from), true) = (name(&refusal.holder), refusal.held_by.as_ref() == Some(reader)) else { continue };
        let (wanted, at) = (cut(&refusal.wanted, MOST_SUBJECT_BYTES), refusal.at);
        let id = format!("{from} {} {wanted}", at.rfc3339());
        entries.push(Delivery { id, at, arrival: Arrival::Refusal(TurnedAway { from, wanted, at }) });
    }
    entries.retain(|entry| mail::is_live(entry.at, now));
    entries.sort_by_key(|entry| (matches!(entry.arrival, Arrival::Refusal(_)), entry.at));
    Ok(entries)
}
