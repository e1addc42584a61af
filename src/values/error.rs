//! The one error type: a kind, a message and a hint. Front ends print it; the kind picks the exit code.

use std::fmt::Display;

use serde::Serialize;

use super::{Holder, Lock, Time};

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Kind {
    /// A rule is broken, or a conflict is left.
    Rule,
    Usage,
    Settings,
    /// A file, a ref or the state of the checkout cannot be used as it is.
    Input,
    /// The operating system or git failed.
    System,
    /// Someone else holds it.
    Held,
    /// The caller does not hold what they tried to change.
    NotHeld,
    Finished,
    NothingToPick,
    Unreachable,
    Denied,
}

impl Kind {
    pub fn exit_code(self) -> u8 {
        match self {
            Kind::Rule => 1,
            Kind::Usage | Kind::Settings | Kind::Input | Kind::System => 2,
            Kind::Held | Kind::NotHeld | Kind::Finished | Kind::NothingToPick => 3,
            Kind::Unreachable | Kind::Denied => 4,
        }
    }
}

#[derive(Clone, Debug, Serialize, thiserror::Error)]
#[error("{message}")]
pub struct Error {
    pub kind: Kind,
    pub message: String,
    pub hint: Option<String>,
    /// On a refusal, who is in the way.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub holder: Option<Holder>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub expires: Option<Time>,
}

impl Error {
    pub fn new(kind: Kind, message: impl Into<String>) -> Self {
        Error { kind, message: message.into(), hint: None, holder: None, expires: None }
    }

    pub fn usage(message: impl Into<String>) -> Self {
        Error::new(Kind::Usage, message)
    }

    pub fn input(message: impl Into<String>) -> Self {
        Error::new(Kind::Input, message)
    }

    /// A refusal because of someone else's lock or claim.
    pub fn held(lock: &Lock, message: impl Into<String>) -> Self {
        Error { holder: Some(lock.holder.clone()), expires: Some(lock.expires), ..Error::new(Kind::Held, message) }
    }

    pub fn hint(mut self, hint: impl Into<String>) -> Self {
        self.hint = Some(hint.into());
        self
    }
}

/// Turns a library's error into ours, saying what was being done.
pub trait Context<T> {
    fn context(self, doing: impl Display) -> Result<T>;
}

impl<T, E: Display> Context<T> for Result<T, E> {
    fn context(self, doing: impl Display) -> Result<T> {
        self.map_err(|cause| Error::new(Kind::System, format!("cannot {doing}: {cause}")))
    }
}
