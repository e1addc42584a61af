//! The result of a merge: settled text, with conflicts as values between its stretches.

use super::{Side, Sides};

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Merged {
    /// Each conflict, after the settled text that leads up to it.
    pub(super) conflicts: Vec<(Vec<u8>, Sides<Vec<u8>>)>,
    /// The settled text after the last of them.
    pub(super) end: Vec<u8>,
}

impl Merged {
    pub fn clean(text: impl Into<Vec<u8>>) -> Self {
        Merged { conflicts: Vec::new(), end: text.into() }
    }

    pub fn conflict(texts: Sides<impl Into<Vec<u8>>>) -> Self {
        Merged { conflicts: vec![(Vec::new(), texts.map(Into::into))], end: Vec::new() }
    }

    pub fn push(&mut self, text: &[u8]) {
        self.end.extend_from_slice(text);
    }

    /// Conflicts with nothing between them are one.
    pub fn push_conflict(&mut self, texts: Sides<impl Into<Vec<u8>>>) {
        match self.conflicts.last_mut() {
            Some((_, last)) if self.end.is_empty() => {
                last.as_mut().zip(texts).map(|(last, text)| last.extend(text.into()));
            }
            _ => self.conflicts.push((std::mem::take(&mut self.end), texts.map(Into::into))),
        }
    }

    pub fn append(&mut self, other: Merged) {
        for (before, texts) in other.conflicts {
            self.push(&before);
            self.push_conflict(texts);
        }
        self.push(&other.end);
    }

    /// Puts text in the place of each conflict that `settle` has an answer to.
    pub fn settled(&self, settle: impl Fn(Sides<&[u8]>) -> Option<Vec<u8>>) -> Merged {
        let mut out = Merged::default();
        for (before, texts) in &self.conflicts {
            out.push(before);
            out.append(settle(texts.as_deref()).map_or_else(|| Merged::conflict(texts.as_deref()), Merged::clean));
        }
        out.push(&self.end);
        out
    }

    /// The text with every conflict decided for one side.
    pub fn as_seen_by(&self, side: Side) -> Vec<u8> {
        self.settled(|texts| Some(texts[side].to_vec())).end
    }

    pub fn conflicts(&self) -> usize {
        self.conflicts.len()
    }

    /// The text, if there is no conflict in it.
    pub fn into_clean(self) -> Option<Vec<u8>> {
        self.is_clean().then_some(self.end)
    }

    pub fn is_clean(&self) -> bool {
        self.conflicts.is_empty()
    }
}
