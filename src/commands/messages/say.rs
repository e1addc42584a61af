//! `say`: a short message to a holder, or to whoever holds an item or a path.

use serde::Serialize;

use crate::commands::claims::heartbeat;
use crate::commands::{Reads, Session, claims, fetch, holders};
use crate::model::ItemState;
use crate::observe::{Scope, View};
use crate::store::identity;
use crate::store::presence::mail::{self, MOST_BYTES, MOST_MESSAGES, Message, Outbox};
use crate::values::pattern::Pattern;
use crate::values::text::{distinct, plain_line};
use crate::values::{Error, Holder, ItemId, Kind, Result, Time};

#[derive(Debug, Serialize)]
pub struct Sent {
    pub to: Vec<Holder>,
    /// The item or path by which they were named.
    pub about: Option<String>,
    pub text: String,
    pub expires: Time,
}

struct Address {
    holders: Vec<Holder>,
    about: Option<String>,
}

/// `to` is a holder, an item or a path.
pub fn say(session: &Session, text: &str, to: &str) -> Result<Sent> {
    let text = plain_line(text);
    if text.is_empty() || text.len() > MOST_BYTES {
        let fault = if text.is_empty() { "empty".to_owned() } else { format!("longer than {MOST_BYTES} bytes") };
        return Err(Error::usage(format!("the message is {fault}")).hint("Say it in a few sentences."));
    }
    if to.trim().is_empty() {
        return Err(Error::usage("the message is to nobody").hint("Name a holder, an item or a path."));
    }
    session.with_clone_lock(|| {
        let view = fetch::fetch(session, Reads::Backlog)?;
        let Address { holders, about } = address(session, &view, to)?;
        let id = format!("{:016x}", fastrand::u64(..));
        let message = Message { id, at: view.now, to: holders.clone(), about: about.clone(), text: text.clone() };
        send(session, &view, message)?;
        Ok(Sent { to: holders, about, text, expires: view.now + mail::LIFETIME })
    })
}

/// The surest reading comes first: an ID in full, a known holder, a path, a piece of a title, and last a new name.
fn address(session: &Session, view: &View, typed: &str) -> Result<Address> {
    let id = ItemId::new(typed);
    let snapshot = session.snapshot(view, Scope::Only(std::slice::from_ref(&id)))?;
    let (state, name) = (snapshot.named(&id), typed.parse::<Holder>().ok());
    if let Some(state) = state.as_ref().ok().filter(|state| state.id == id) {
        return holder_of_item(session, view, state);
    }
    let by_name = |holder: &Holder| Address { holders: vec![holder.clone()], about: None };
    if let Some(holder) = &name
        && holders::is_known(session, view, holder)?
    {
        return Ok(by_name(holder));
    }
    let pattern = claims::pattern(session, typed);
    let is_claimed = |pattern: &Pattern| Ok(view.ledger.claims()?.all.iter().any(|claim| claim.pattern == *pattern));
    let is_here = |pattern: &Pattern| session.repo.top().is_ok_and(|top| top.join(pattern.as_str()).exists());
    if let Ok(pattern) = &pattern
        && (is_here(pattern) || !pattern.is_literal() || is_claimed(pattern)?)
    {
        return holders_of_path(session, view, pattern);
    }
    match (state, name) {
        (Ok(state), _) => holder_of_item(session, view, state),
        (Err(error), _) if error.kind == Kind::Usage || has_the_form_of_an_id(session, view, &id)? => Err(error),
        (_, Some(holder)) if !typed.contains(['/', '\\', '.']) => {
            session.warn(holders::never_seen(&holder));
            Ok(by_name(&holder))
        }
        _ => holders_of_path(session, view, &pattern?),
    }
}

/// `ann-1` could be an ID too, so only the prefixes that the backlog uses count.
fn has_the_form_of_an_id(session: &Session, view: &View, typed: &ItemId) -> Result<bool> {
    let (snapshot, prefix) = (session.snapshot(view, Scope::All)?, |id: &ItemId| Some(id.serial()?.prefix));
    Ok(prefix(typed).is_some() && snapshot.items().any(|state| prefix(&state.id) == prefix(typed)))
}

fn holder_of_item(session: &Session, view: &View, state: &ItemState) -> Result<Address> {
    let locks = state.live(view.now).chain(state.kin.iter().map(|(_, held)| held));
    others(session, locks.map(|held| held.lock.holder.clone()).collect(), state.id.to_string())
}

fn holders_of_path(session: &Session, view: &View, pattern: &Pattern) -> Result<Address> {
    let claims = claims::meeting(session, view, std::slice::from_ref(pattern))?;
    others(session, claims.into_iter().map(|claim| claim.lock.holder).collect(), pattern.to_string())
}

fn others(session: &Session, all: Vec<Holder>, about: String) -> Result<Address> {
    let holders: Vec<Holder> = distinct(&all).into_iter().filter(|holder| *holder != session.me.holder).collect();
    if holders.is_empty() {
        let who = if all.is_empty() { "nobody" } else { "nobody but you" };
        return Err(Error::new(Kind::NotHeld, format!("{who} holds {about}, so the message was not sent"))
            .hint("See who holds what with `backlock status`, or name a holder."));
    }
    Ok(Address { holders, about: Some(about) })
}

/// Adds to this holder's outbox for this checkout.
fn send(session: &Session, view: &View, message: Message) -> Result<()> {
    let (holder, checkout) = (&session.me.holder, identity::checkout(session.repo)?);
    let mut known = Outbox::last_known(session.repo, &view.settings)?.into_iter().map(|(_, outbox)| outbox);
    let own = known.find(|each| each.holder == *holder && each.checkout == checkout);
    let mut outbox = own.unwrap_or_else(|| Outbox::new(holder.clone(), checkout));
    outbox.messages.retain(|message| mail::is_live(message.at, view.now));
    outbox.messages.push(message);
    if outbox.messages.len() > MOST_MESSAGES {
        outbox.messages.drain(..outbox.messages.len() - MOST_MESSAGES);
        session.warn(format!("only your last {MOST_MESSAGES} messages are kept, so an older one has expired early"));
    }
    heartbeat::push(session, view, &[outbox.write(session.repo, session.signature(view))?])
}
