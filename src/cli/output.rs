//! The one place that prints. Results go to standard output and everything else to standard error. All text is
//! stripped of control codes first, since much of it was written by other people.

use std::io::Write;

use anstyle::{AnsiColor, Style};
use derive_more::Display;
use itertools::Itertools;
use serde::Serialize;

use super::columns::{self, padded};
use crate::commands::{self, Inbox, Session};
use crate::values::Error;
use crate::values::text::{self, reorders};

pub const BAD: Style = AnsiColor::Red.on_default().bold();
pub const CAUTION: Style = AnsiColor::Yellow.on_default().bold();
pub const GOOD: Style = AnsiColor::Green.on_default().bold();
pub const STRONG: Style = Style::new().bold();

/// How a command that ran to its end exits.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Exit(pub u8);

impl Exit {
    pub const DONE: Exit = Exit(0);

    /// 1 if a rule is broken, or a conflict is left.
    pub fn broken_if(broken: bool) -> Exit {
        Exit(broken.into())
    }
}

/// Lines for a person, each cleaned as it is added.
#[derive(Default, Display)]
pub struct Lines(String);

impl Lines {
    pub fn line(&mut self, text: impl AsRef<str>) {
        self.0 += &clean(text.as_ref());
        self.0.push('\n');
    }

    pub fn styled(&mut self, style: Style, text: impl AsRef<str>) {
        self.0 += &format!("{style}{}{style:#}\n", clean(text.as_ref()));
    }

    /// A blank line, unless nothing has been written yet.
    pub fn paragraph(&mut self) {
        if !self.0.is_empty() {
            self.0.push('\n');
        }
    }

    /// A line that starts with a word in colour.
    pub fn labelled(&mut self, style: Style, label: &str, text: impl AsRef<str>) {
        self.0 += &format!("{style}{}{style:#} ", clean(label));
        self.line(text);
    }

    pub fn warning(&mut self, text: impl AsRef<str>) {
        self.labelled(CAUTION, "warning:", text);
    }

    pub fn hint(&mut self, text: impl AsRef<str>) {
        self.labelled(STRONG, "hint:", text);
    }

    /// Rows in aligned columns under a bold header. `limits` is as for [`columns::fit`].
    pub fn table(&mut self, header: &[&str], rows: impl Iterator<Item = Vec<String>>, limits: &[(usize, usize)]) {
        let mut rows = [header.iter().map(ToString::to_string).collect()].into_iter().chain(rows).collect_vec();
        rows.iter_mut().flatten().for_each(|cell| *cell = clean(cell).replace('\n', " "));
        let widths = columns::fit(&mut rows, limits);
        for (index, row) in rows.iter().enumerate() {
            let line = row.iter().zip(&widths).map(|(cell, width)| padded(cell, *width)).join("  ");
            self.styled(if index == 0 { STRONG } else { Style::new() }, line.trim_end());
        }
    }
}

/// The command that stages these files, which are named as in the current folder. `None` if there are none.
pub fn git_add(files: impl Iterator<Item = impl AsRef<str>>) -> Option<String> {
    let words = files.map(|file| text::shell_word(file.as_ref())).join(" ");
    (!words.is_empty()).then(|| format!("`git add {words}`"))
}

pub fn clean(text: &str) -> String {
    let plain = anstream::adapter::strip_str(text).to_string().replace('\t', " ");
    plain.chars().filter(|c| *c == '\n' || !(c.is_control() || reorders(*c))).collect()
}

/// Says whether the reader is still there. A closed pipe is the reader's choice, and so no failure.
pub fn stdout(text: impl AsRef<[u8]>) -> bool {
    anstream::stdout().write_all(text.as_ref()).is_ok()
}

pub fn json(object: &impl Serialize) {
    std::io::stdout().write_all((text::json(object) + "\n").as_bytes()).ok();
}

/// Whether a terminal there can be told to clear itself.
pub fn stdout_takes_codes() -> bool {
    std::env::var_os("TERM").is_none_or(|name| name != "dumb")
}

/// Prints in place of all that the terminal shows. `NO_COLOR` takes the colours away, and not that.
pub fn redraw(text: &str) -> bool {
    let mut terminal = anstream::AutoStream::always(std::io::stdout());
    terminal.write_all(b"\x1b[H\x1b[J").and_then(|()| terminal.flush()).is_ok() && stdout(text)
}

/// Tells the user something that is not the command's result. A closed standard error leaves nowhere to complain.
pub fn aside(write: impl FnOnce(&mut Lines)) {
    let mut lines = Lines::default();
    write(&mut lines);
    if !lines.0.is_empty() {
        anstream::stderr().write_all(lines.0.as_bytes()).ok();
    }
}

pub fn warn(text: impl AsRef<str>) {
    aside(|out| out.warning(text));
}

/// Where a command's result goes, and in which form.
#[derive(Clone, Copy)]
pub struct Printer<'a> {
    pub json: bool,
    /// The holder whose messages come along with the result.
    pub reader: Option<&'a Session<'a>>,
}

impl Printer<'_> {
    pub fn new(json: bool) -> Self {
        Printer { json, reader: None }
    }

    /// Prints `result` as one JSON object, or else what `for_people` writes.
    pub fn result(self, result: &impl Serialize, for_people: impl FnOnce(&mut Lines)) {
        // What cannot be read now stays unread, and `backlock inbox` says why.
        let inbox = self.reader.and_then(|reader| commands::receive(reader).ok()).filter(|inbox| !inbox.is_empty());
        if self.json {
            json(&WithInbox { result, inbox });
        } else {
            let mut lines = Lines::default();
            for_people(&mut lines);
            stdout(lines.0);
            aside(|out| inbox.iter().flat_map(Inbox::lines).for_each(|line| out.line(line)));
        }
    }

    pub fn failure(self, error: &Error) -> Exit {
        let exit = complain(error);
        self.result(&serde_json::json!({ "error": error }), |_| {});
        exit
    }
}

pub fn complain(error: &Error) -> Exit {
    let (style, label) = if error.kind.exit_code() == 3 { (CAUTION, "refused:") } else { (BAD, "error:") };
    aside(|out| {
        out.labelled(style, label, &error.message);
        error.hint.iter().for_each(|hint| out.hint(hint));
    });
    Exit(error.kind.exit_code())
}

#[derive(Serialize)]
struct WithInbox<T> {
    #[serde(flatten)]
    result: T,
    #[serde(skip_serializing_if = "Option::is_none")]
    inbox: Option<Inbox>,
}
