//! The result of a merge: settled text, with conflicts as values between its stretches.

use serde::Serialize;

use super::{Side, Sides};
use crate::values::ItemId;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Chunk {
    Clean(Vec<u8>),
    Conflict(Sides<Vec<u8>>),
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Merged {
    /// Clean and conflicted in turn.
    pub(super) chunks: Vec<Chunk>,
}

impl Merged {
    pub fn push(&mut self, text: &[u8]) {
        match self.chunks.last_mut() {
            _ if text.is_empty() => {}
            Some(Chunk::Clean(last)) => last.extend_from_slice(text),
            _ => self.chunks.push(Chunk::Clean(text.to_vec())),
        }
    }

    pub fn push_conflict<T: AsRef<[u8]>>(&mut self, texts: Sides<T>) {
        match self.chunks.last_mut() {
            Some(Chunk::Conflict(last)) => {
                for (last, text) in last.as_mut().zip(texts).all() {
                    last.extend_from_slice(text.as_ref());
                }
            }
            _ => self.chunks.push(Chunk::Conflict(texts.map(|text| text.as_ref().to_vec()))),
        }
    }

    pub fn append(&mut self, other: Merged) {
        for chunk in other.chunks {
            match chunk {
                Chunk::Clean(text) => self.push(&text),
                Chunk::Conflict(texts) => self.push_conflict(texts),
            }
        }
    }

    /// Puts text in the place of each conflict that `settle` has an answer to.
    pub fn settled(self, settle: impl Fn(Sides<&[u8]>) -> Option<Vec<u8>>) -> Merged {
        let mut out = Merged::default();
        for chunk in self.chunks {
            match chunk {
                Chunk::Clean(text) => out.push(&text),
                Chunk::Conflict(texts) => match settle(texts.as_ref().map(Vec::as_slice)) {
                    Some(text) => out.push(&text),
                    None => out.push_conflict(texts),
                },
            }
        }
        out
    }

    /// The text with every conflict decided for one side.
    pub fn as_seen_by(&self, side: Side) -> Vec<u8> {
        let texts = self.chunks.iter().map(|chunk| match chunk {
            Chunk::Clean(text) => &text[..],
            Chunk::Conflict(texts) => &texts[side][..],
        });
        texts.collect::<Vec<_>>().concat()
    }

    pub fn conflicts(&self) -> usize {
        self.chunks.iter().filter(|chunk| matches!(chunk, Chunk::Conflict(_))).count()
    }

    /// The text, if there is no conflict in it.
    pub fn into_clean(self) -> Option<Vec<u8>> {
        let texts = self.chunks.into_iter().map(|chunk| if let Chunk::Clean(text) = chunk { Some(text) } else { None });
        Some(texts.collect::<Option<Vec<_>>>()?.concat())
    }

    pub fn is_clean(&self) -> bool {
        self.conflicts() == 0
    }
}

impl From<&[u8]> for Merged {
    fn from(text: &[u8]) -> Self {
        let mut merged = Merged::default();
        merged.push(text);
        merged
    }
}

/// What the merge made of one item, where that is worth telling.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Decision {
    pub item: ItemId,
    pub kind: DecisionKind,
    pub reason: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum DecisionKind {
    Settled,
    /// The item is left with a conflict.
    Open,
    /// The same, because one side took it out of the file.
    #[serde(rename = "open")]
    Removed,
    /// Each side filed other work under this ID.
    FiledTwice,
}
