//! What an item's fields say, wherever its layout keeps them.

use std::borrow::Cow;

use serde::{Deserialize, Serialize};

use super::{Field, FieldLine, Vocabulary};
use crate::values::{BadLock, LockValue, Status};

/// One field as an item has it.
pub(super) struct Value<'a> {
    pub field: Field,
    pub text: Cow<'a, str>,
    pub written: &'a [u8],
    /// The offset of its line from the item's start.
    pub at: usize,
}

/// An item's fields, wherever its layout keeps them.
#[derive(Default)]
pub(super) struct Reading<'a> {
    pub values: Vec<Value<'a>>,
    pub status: Status,
    /// The Status as it is written: a field's value, or a mark.
    pub spelling: &'a [u8],
    /// A Lock that stands where no field does.
    pub hidden_lock: Option<BadLock>,
}

impl<'a> Value<'a> {
    /// `offset` is that of the text in which the line was found.
    pub fn of(line: &FieldLine<'a>, offset: usize) -> Option<Self> {
        Some(Value { field: line.field?, text: line.value(), written: line.written(), at: offset + line.at })
    }
}

impl<'a> Reading<'a> {
    pub fn get(&self, field: Field) -> Option<&Value<'a>> {
        self.values.iter().find(|value| value.field == field)
    }

    /// Empty if there is no such field.
    pub fn text(&self, field: Field) -> &str {
        self.get(field).map_or("", |value| &value.text)
    }

    /// With the Status that its field gives.
    pub fn of(values: impl Iterator<Item = Value<'a>>, words: Vocabulary) -> Self {
        let reading = Reading { values: values.collect(), ..Reading::default() };
        let spelling = reading.get(Field::Status).map_or(&b""[..], |value| value.written);
        Reading { status: words.status(reading.text(Field::Status)), spelling, ..reading }
    }
}

/// Lock, Status and Test, which change together.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Unit {
    pub lock: LockValue,
    pub status: Status,
    pub test: String,
}

impl Unit {
    pub(super) fn of(reading: &Reading) -> Self {
        let mut locks = reading.values.iter().filter(|value| value.field == Field::Lock).map(|value| &*value.text);
        let first = locks.next().unwrap_or_default();
        let lock = LockValue::parse(first);
        let twice = locks.find(|other| LockValue::parse(other) != lock);
        let fault = twice.map(|other| BadLock::Twice(first.into(), other.into())).or(reading.hidden_lock.clone());
        Unit {
            lock: fault.map_or(lock, LockValue::Unreadable),
            status: reading.status.clone(),
            test: reading.text(Field::Test).to_owned(),
        }
    }
}
