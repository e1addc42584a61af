//! Which items and claims `log NAME` asks for.

use super::mark::Subject;
use crate::commands::{self, Session};
use crate::observe::{Scope, View};
use crate::store::presence::Refusal;
use crate::values::pattern::{Case, Pattern, Reach, overlap};
use crate::values::{ItemId, Kind, Result};

/// What a user's word may name.
pub struct Name {
    pub id: ItemId,
    /// The IDs that the item which it names has, and has had.
    items: Vec<ItemId>,
    pattern: Option<(Pattern, Reach)>,
    case: Case,
}

impl Name {
    pub fn read(session: &Session, view: &View, typed: &str) -> Result<Name> {
        let with_reach = |pattern| commands::reach(session, view, &pattern).map(|reach| (pattern, reach));
        let (id, pattern) = (ItemId::new(typed), commands::pattern(session, typed).ok().map(with_reach).transpose()?);
        let is_path = pattern.as_ref().is_some_and(|(pattern, _)| {
            !pattern.is_literal() || session.repo.working_path(pattern.as_str().into()).is_ok_and(|path| path.exists())
        });
        let mut items = Vec::new();
        if !id.is_numbered() && !is_path {
            match session.snapshot(view, Scope::Only(std::slice::from_ref(&id)))?.named(&id) {
                Ok(state) => items.extend(state.ids().cloned()),
                Err(ambiguous) if ambiguous.kind == Kind::Usage => return Err(ambiguous),
                Err(_) => {}
            }
        }
        Ok(Name { id, items, pattern, case: session.repo.case() })
    }

    pub fn covers(&self, subject: &Subject) -> bool {
        match (subject, &self.pattern) {
            (Subject::Item(id), _) => *id == self.id || self.items.contains(id),
            // `**` covers a file named like any item, but that is not what was asked.
            (Subject::Claim(claimed, _), Some((pattern, _))) if self.id.is_numbered() => claimed == pattern,
            (Subject::Claim(claimed, reach), Some(named)) => {
                overlap((claimed, *reach), (&named.0, named.1), self.case).is_some()
            }
            (Subject::Claim(..), None) => false,
        }
    }

    pub fn was_wanted_in(&self, refusal: &Refusal) -> bool {
        let listed = refusal.wanted.split(", ").map(|each| each.split(" and ").next().unwrap_or(each));
        listed.chain([refusal.wanted.as_str()]).any(|each| {
            self.covers(&Subject::Item(ItemId::new(each)))
                || Pattern::parse(each).is_ok_and(|pattern| self.covers(&Subject::Claim(pattern, Reach::Tree)))
        })
    }
}
