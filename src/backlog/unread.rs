//! What to tell of a backlog file in which no item is found, or in which what looks like one is none.

use std::fmt;

use bstr::ByteSlice;
use camino::Utf8Path;

use super::lookup::looks_like_an_id;
use super::markdown::{Kind, Line, Lines};
use super::summary::Table;
use super::{Document, Field, is_archive, lines};
use crate::values::ItemId;
use crate::values::text::count;

#[derive(Debug)]
pub struct Unread {
    pub message: String,
    /// The smallest edit or setting that would do.
    pub mend: String,
}

impl Unread {
    /// `None` for an archive that is merely empty so far, and for the README in a folder of items.
    pub(super) fn of(document: &Document) -> Option<Self> {
        let (path, file) = (document.file.path, document.file);
        let lines: Vec<_> = Lines::from(file.source, file.body()).collect();
        let boxes = lines.iter().filter(|line| line.task().is_some()).count();
        let entries = lines.iter().filter(|line| line.opens_entry()).count();
        let headings = lines.iter().filter(|line| matches!(line.kind, Kind::Heading | Kind::Underline)).count();
        let table = Table::all_in(file.source, 0, file.words(false))
            .into_iter()
            .find(|table| table.rows.iter().any(|row| table.is_summary() || looks_like_an_id(&row.id())));
        let (seen, mend): (String, &str) = match table {
            _ if file.format.layout_of(path).is_some() => (
                format!("the settings give it the layout `{}`", document.layout().as_str()),
                "Correct `[layouts]` in .backlock.toml.",
            ),
            _ if crate::values::text::has_stem(path, &["README"]) => return None,
            _ if is_archive(path) && boxes == 0 && table.is_none() => return None,
            _ if is_archive(path) => (
                "only headings are items in a file of this name".into(),
                "Give each a heading such as `### BL-0001 — Title`.",
            ),
            Some(table) if table.column(Field::Status).is_none() => (
                "its table has no Status column".into(),
                "Add one, or name yours in .backlock.toml: `status = [\"Stage\"]` under `[fields]`.",
            ),
            Some(_) => ("no row of its table starts with an ID".into(), "Put an ID such as `T-01` in each first cell."),
            None if file.body() > file.start => {
                ("its front matter has no `id`".into(), "Add a key such as `id: T-01`.")
            }
            None if entries > 0 => (
                format!("its list has {} and no box", count(entries, "line")),
                "Put `[ ]` after the bullet of each task.",
            ),
            None if headings > 1 => (
                format!("none of its {headings} headings has an ID or a Status line"),
                "Start each task's heading with an ID, as in `## T-01 - Title`, or put `Status: ready` under it.",
            ),
            None => (
                "it has no list, table or heading of tasks".into(),
                "Add a line `- [ ] Title`, or run `backlock new TITLE`.",
            ),
        };
        Some(Unread { message: format!("no item was found in {path}: {seen}"), mend: mend.to_owned() })
    }

    pub(super) fn in_html(path: &Utf8Path, line: usize, id: &ItemId) -> Self {
        let message = format!("{path}:{line}: {id} is no item, because the HTML above its heading runs on over it");
        Unread { message, mend: "Put a blank line above the heading.".into() }
    }

    pub(super) fn unspaced(path: &Utf8Path, line: usize) -> Self {
        let message = format!("{path}:{line}: this is no task, because a no-break space follows its bullet");
        Unread { message, mend: "Type an ordinary space there.".into() }
    }
}

/// The headings with an ID that stand straight under a tag such as `</details>`, where GitHub shows them as plain text.
pub(super) fn in_html(source: &[u8]) -> Vec<(usize, ItemId)> {
    let has_tags = source.starts_with(b"<") || source.contains_str("\n<");
    let lines = Lines::of(if has_tags { source } else { b"" }).filter(|line| line.kind == Kind::Html);
    let id = |line: Line| Some((line.at, ItemId::leading(&line.text[lines::heading(line.text)?.1])?.0));
    lines.filter_map(id).collect()
}

/// The first box that a no-break space parts from its bullet, as pasting leaves it. GitHub shows it as plain text.
pub(super) fn unspaced(source: &[u8]) -> Option<usize> {
    const GAP: &str = "\u{a0}[";
    let is_bullet =
        |text: &[u8]| matches!(text.trim_start_with(|c| c.is_ascii_digit()), [b'-' | b'*' | b'+' | b'.' | b')']);
    let has_box = |line: &Line| {
        line.content()
            .split_once_str(GAP)
            .is_some_and(|(before, after)| is_bullet(before) && after.chars().nth(1) == Some(']'))
    };
    source.find(GAP)?;
    Lines::of(source).find(|line| !line.is_hidden() && has_box(line)).map(|line| line.at)
}

impl fmt::Display for Unread {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{}. {}", self.message, self.mend)
    }
}
