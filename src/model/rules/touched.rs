//! What the rules look at: an item as a change leaves it, beside the same item in each of the change's parents.

use std::rc::Rc;

use bstr::ByteSlice;

use super::Spot;
use crate::backlog::{BacklogFile, Field, Item, Notice, Placed, Unit, is_notice};
use crate::values::message::Verb;
use crate::values::{ItemId, Lock, LockValue, Time};

/// An item in one version of its file.
#[derive(Clone)]
pub struct Version {
    pub file: Rc<BacklogFile>,
    pub placed: Placed,
}

impl Version {
    pub fn of(file: &Rc<BacklogFile>, item: &Item) -> Self {
        Version { file: Rc::clone(file), placed: file.place(item) }
    }

    pub fn id(&self) -> &ItemId {
        &self.placed.entry.id
    }

    pub fn unit(&self) -> &Unit {
        &self.placed.entry.unit
    }

    pub fn lock(&self) -> &LockValue {
        &self.unit().lock
    }

    pub fn heading(&self) -> Spot {
        self.spot_at(self.placed.at)
    }

    pub fn spot(&self, field: Field) -> Spot {
        self.spot_at(self.file.item_at(self.placed.at).map_or(self.placed.at, |item| item.offset_of(field)))
    }

    fn spot_at(&self, offset: usize) -> Spot {
        Spot { file: self.placed.file.clone(), line: self.file.line_at(offset), item: Some(self.id().clone()) }
    }

    fn body(&self) -> Vec<Vec<u8>> {
        let item = self.file.item_at(self.placed.at);
        item.iter().flat_map(Item::prose).map(<[u8]>::to_vec).collect()
    }

    /// What the body says, apart from spacing and loser notices.
    pub fn words(&self) -> Vec<Vec<u8>> {
        self.body().iter().filter(|line| !is_notice(line)).flat_map(|line| line.fields()).map(<[u8]>::to_vec).collect()
    }

    pub fn notices(&self) -> impl Iterator<Item = Notice> {
        self.body().into_iter().filter_map(|line| Notice::parse(&line))
    }
}

/// An item that differs from every parent.
#[derive(Clone)]
pub struct Touched {
    /// The item in each parent that has it. Empty for one that the change brings into being.
    pub before: Vec<Version>,
    /// The item as the change leaves it or, if it is removed, as it last stood.
    pub item: Version,
    pub is_removed: bool,
}

impl Touched {
    pub fn born(item: Version) -> Self {
        Touched { before: Vec::new(), item, is_removed: false }
    }

    pub fn lock(&self) -> &LockValue {
        if self.is_removed { &LockValue::Free } else { self.item.lock() }
    }

    /// Whether the change itself gives this part its value, rather than keeping it from a parent.
    pub fn sets<T: PartialEq + ?Sized>(&self, part: impl Fn(&Unit) -> &T) -> bool {
        !self.is_removed && self.before.iter().all(|old| part(old.unit()) != part(self.item.unit()))
    }

    /// The item, if something is true of it now and in no parent.
    pub fn becomes(&self, state: impl Fn(&Unit) -> bool) -> Option<&Version> {
        let is_new = state(self.item.unit()) && !self.before.iter().any(|old| state(old.unit()));
        (is_new && !self.is_removed).then_some(&self.item)
    }

    /// What the change does to the lock. Writing one that has already expired, as a revert may, takes nothing.
    pub fn verb(&self, at: Time) -> Option<Verb> {
        if self.before.is_empty() || self.before.iter().any(|old| old.lock() == self.lock()) {
            return None;
        }
        let continues = |lock: &Lock| self.live_before(at).any(|old| old.holder == lock.holder);
        match self.lock() {
            LockValue::Held(lock) if !lock.is_live(at) => None,
            LockValue::Held(lock) => Some(if continues(lock) { Verb::Refreshed } else { Verb::Acquired }),
            LockValue::Free => self.before.iter().any(|old| old.lock().held().is_some()).then_some(Verb::Released),
            LockValue::Unreadable(_) => None,
        }
    }

    /// The lock, if the change acquires it.
    pub fn acquired(&self, at: Time) -> Option<&Lock> {
        if self.verb(at) == Some(Verb::Acquired) { self.lock().held() } else { None }
    }

    pub fn live_before(&self, at: Time) -> impl Iterator<Item = &Lock> {
        self.before.iter().filter_map(move |old| old.lock().live(at))
    }

    /// A live lock, and the lock of a holder new to the item that the change puts in its place.
    pub fn replaced(&self, at: Time) -> Option<(&Lock, &Lock)> {
        let new = self.lock().held()?;
        let is_known = self.before.iter().any(|old| old.lock().holder() == Some(&new.holder));
        (!is_known).then_some((self.live_before(at).next()?, new))
    }

    pub fn new_notices(&self) -> Vec<Notice> {
        let is_old = |notice: &Notice| self.before.iter().any(|old| old.notices().any(|each| each == *notice));
        self.item.notices().filter(|notice| !is_old(notice)).collect()
    }
}
