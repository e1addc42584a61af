//! What an editor may change about a whole file: its BOM, its line ends and its last newline. Each is merged by
//! itself, so that none makes the lines look changed.

use std::borrow::Cow;

use bstr::{ByteSlice, ByteVec};

use super::{Merged, Sides};
use crate::backlog::lines;
use crate::values::text::{self, BOM};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Ends {
    Mixed,
    Crlf,
    Lf,
}

impl Ends {
    /// `None` for a text with no line end.
    fn of(text: &[u8]) -> Option<Ends> {
        if memchr::memchr(b'\r', text).is_none() {
            return text.contains(&b'\n').then_some(Ends::Lf);
        }
        let kind = |at| if text[..at].ends_with(b"\r") { Ends::Crlf } else { Ends::Lf };
        memchr::memchr_iter(b'\n', text).map(kind).reduce(|all, next| if all == next { all } else { Ends::Mixed })
    }
}

pub struct Form {
    has_bom: bool,
    pub has_last_newline: bool,
    /// The line ends that every side is given, where the sides differ.
    common_ends: Option<Ends>,
    pub line_end: &'static str,
}

impl Form {
    pub fn of(texts: Sides<&[u8]>) -> Self {
        let ends = texts.map(Ends::of);
        let result = ends.either().or(ends.ours.max(ends.theirs)).unwrap_or(Ends::Lf);
        let is_closed = |text: &[u8]| text::without_bom(text).is_empty() || text.ends_with(b"\n");
        Form {
            has_bom: texts.map(|text| text.starts_with(BOM)).either(),
            has_last_newline: texts.map(is_closed).either(),
            common_ends: ends.all().into_iter().flatten().any(|each| each != result).then_some(result),
            line_end: match result {
                Ends::Lf => "\n",
                Ends::Crlf => "\r\n",
                Ends::Mixed => texts.map(text::line_end).either(),
            },
        }
    }

    /// A side with no BOM, the result's line ends and a last newline.
    pub fn level<'a>(&self, text: &'a [u8]) -> Cow<'a, [u8]> {
        let mut text = Cow::from(text::without_bom(text));
        if matches!(self.common_ends, Some(Ends::Lf | Ends::Crlf)) {
            text = text.replace("\r\n", "\n").replace("\n", self.line_end).into();
        }
        if !text.is_empty() && !text.ends_with(b"\n") {
            text.to_mut().extend_from_slice(self.line_end.as_bytes());
        }
        text
    }

    pub fn restore(&self, mut merged: Merged) -> Merged {
        if !self.has_last_newline {
            merged.end.truncate(lines::without_end(&merged.end).len());
        }
        if self.has_bom {
            merged.conflicts.first_mut().map_or(&mut merged.end, |(before, _)| before).insert_str(0, BOM);
        }
        merged
    }
}
