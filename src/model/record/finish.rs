//! What `done` leaves in an item's record: when it was said, and what the work can be known by. Pure.

use std::fmt;

use camino::Utf8PathBuf;
use percent_encoding::{AsciiSet, CONTROLS, percent_decode_str, utf8_percent_encode};

use crate::values::{Id, Time, parse_id};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Finish {
    pub at: Time,
    /// The branch that has the work, by its name on the remote.
    pub branch: Option<String>,
    /// The work as it was at `done`, and after review fixes. Empty if the trunk had it all.
    pub versions: Vec<Work>,
    /// The work's last commit as the trunk has it, if it was there before `done`. A revert is known by that.
    pub landed: Option<Id>,
}

impl Finish {
    /// With no work to wait for.
    pub fn at(at: Time) -> Self {
        Finish { at, branch: None, versions: Vec::new(), landed: None }
    }
}

/// What a release for review left in its holder's clone alone.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Unpushed {
    pub branch: String,
    /// It gets its samples when it is pushed. An earlier release noted none.
    pub work: Option<Work>,
}

/// A branch's last commit, and samples of what the branch changes.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Work {
    pub tip: Id,
    /// The tip's author date, which an amend and a rebase keep.
    pub authored: Time,
    pub files: Vec<(Utf8PathBuf, Vec<Sample>)>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Sample {
    pub change: LineChange,
    /// Whether the branch's last change made it. Without those, only the start of the work has landed.
    pub is_last: bool,
}

/// Lines and contents are kept as hashes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LineChange {
    AddsLine(u64),
    RemovesLine(u64),
    /// Two lines that have become neighbours. They show where a small change was made.
    Joins(u64),
    /// For a file that gains and loses no line, or is not text.
    Becomes(u64),
    RemovesFile,
}

impl Unpushed {
    pub(super) fn parse(text: &str) -> Self {
        let (branch, work) = text.split_once(' ').unwrap_or((text, ""));
        Unpushed { branch: branch.into(), work: Work::parse(work) }
    }
}

impl fmt::Display for Unpushed {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(&self.branch)?;
        self.work.iter().try_for_each(|work| write!(out, " {work}"))
    }
}

impl Work {
    /// `None` unless all of it can be read, since a part would be too easy to find.
    pub(super) fn parse(text: &str) -> Option<Self> {
        let mut words = text.split_whitespace();
        let (tip, authored) = (parse_id(words.next()?)?, words.next()?.parse().ok()?);
        let file = |word: &str| {
            let (path, samples) = word.split_once(':')?;
            let samples = samples.split(',').map(Sample::parse).collect::<Option<_>>()?;
            Some((percent_decode_str(path).decode_utf8().ok()?.as_ref().into(), samples))
        };
        Some(Work { tip, authored, files: words.map(file).collect::<Option<_>>()? })
    }
}

impl fmt::Display for Work {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        const UNSAFE: &AsciiSet = &CONTROLS.add(b' ').add(b':').add(b'%');
        write!(out, "{} {}", self.tip, self.authored.rfc3339())?;
        for (path, samples) in &self.files {
            let samples: Vec<String> = samples.iter().map(Sample::to_string).collect();
            write!(out, " {}:{}", utf8_percent_encode(path.as_str(), UNSAFE), samples.join(","))?;
        }
        Ok(())
    }
}

impl Sample {
    fn parse(text: &str) -> Option<Self> {
        let (sign, digits) = text.trim_end_matches('!').split_at_checked(1)?;
        let change = match (sign, u64::from_str_radix(digits, 16)) {
            ("+", Ok(hash)) => LineChange::AddsLine(hash),
            ("-", Ok(hash)) => LineChange::RemovesLine(hash),
            ("^", Ok(hash)) => LineChange::Joins(hash),
            ("=", Ok(hash)) => LineChange::Becomes(hash),
            ("x", _) => LineChange::RemovesFile,
            _ => return None,
        };
        Some(Sample { change, is_last: text.ends_with('!') })
    }
}

impl fmt::Display for Sample {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self.change {
            LineChange::AddsLine(hash) => write!(out, "+{hash:x}"),
            LineChange::RemovesLine(hash) => write!(out, "-{hash:x}"),
            LineChange::Joins(hash) => write!(out, "^{hash:x}"),
            LineChange::Becomes(hash) => write!(out, "={hash:x}"),
            LineChange::RemovesFile => out.write_str("x"),
        }?;
        out.write_str(if self.is_last { "!" } else { "" })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const WORK: &str = "0123456789012345678901234567890123456789 2026-04-18T14:00:00Z a%20b%3A.rs:+1f,-2!,^4,=3 old:x!";

    #[test]
    fn work_reads_back() {
        let work = Work::parse(WORK).unwrap();
        assert_eq!((work.files[0].0.as_str(), work.to_string().as_str()), ("a b:.rs", WORK));
    }

    #[test]
    fn work_with_a_sample_of_an_unknown_kind_is_not_read() {
        assert_eq!(Work::parse(&format!("{WORK} new:?4")), None);
    }
}
