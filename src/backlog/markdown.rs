//! What each line of a Markdown text is, by the block rules of CommonMark and of GitHub's tables.
//!
//! It reads bytes in one pass and builds no tree. There is one departure: a fence, a comment or other raw HTML that
//! would run to the end of the text is taken for a slip of the hand, and hides nothing. `tests/commonmark.rs` beside
//! this file holds it to a CommonMark parser.

use std::ops::Range;

use bstr::ByteSlice;

use super::html::{self, Html};
use super::{lines, table};

/// Deeper quotes and lists are read as text, which keeps the pass linear.
const MOST_NESTING: usize = 64;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Blank,
    /// `### Title`
    Heading,
    /// The `===` or `---` that makes a heading of the paragraph above it.
    Underline,
    Rule,
    /// The first line of a paragraph. A table's header is one too, or a continuation.
    Paragraph,
    Continuation,
    /// A table's delimiter row, or a row below it.
    Row,
    Fenced,
    Indented,
    Comment,
    Html,
}

#[derive(Clone, Copy, Debug)]
pub struct Line<'a> {
    pub at: usize,
    /// With its line end.
    pub text: &'a [u8],
    pub kind: Kind,
    /// Where the text starts, after the indentation and the marks of quotes and lists.
    pub start: usize,
    /// How many list entries hold the line, and how many of those began above it.
    pub depth: usize,
    pub inherited: usize,
}

impl<'a> Line<'a> {
    pub fn content(&self) -> &'a [u8] {
        &self.text[self.start..]
    }

    /// Where the text lies in the line, without white space.
    pub fn words(&self) -> Range<usize> {
        lines::trimmed(self.text, self.start..self.text.len())
    }

    pub fn end(&self) -> usize {
        self.at + self.text.len()
    }

    pub fn opens_entry(&self) -> bool {
        self.depth > self.inherited
    }

    /// Whether no mark of a quote or a list stands before the text.
    pub fn is_unmarked(&self) -> bool {
        lines::is_blank(&self.text[..self.start])
    }

    /// Whether it is shown as code, or not at all.
    pub fn is_hidden(&self) -> bool {
        matches!(self.kind, Kind::Fenced | Kind::Indented | Kind::Comment)
    }

    /// The mark in the box of a list entry that has one, and where the words after it lie in the line.
    pub fn task(&self) -> Option<(u8, Range<usize>)> {
        let [b'[', mark @ (b' ' | b'x' | b'X' | b'-' | b'~' | b'/' | b'!'), b']', rest @ ..] = self.content() else {
            return None;
        };
        // Kiro marks an optional task with a star after its box.
        let rest = rest.strip_prefix(b"*").unwrap_or(rest);
        let words = lines::trimmed(self.text, self.text.len() - rest.len()..self.text.len());
        let is_apart = rest.chars().next().is_some_and(char::is_whitespace);
        (self.opens_entry() && self.kind == Kind::Paragraph && is_apart && !words.is_empty()).then_some((*mark, words))
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Container {
    Quote,
    /// A list entry, whose lines are indented by `width`.
    Entry {
        width: usize,
        is_empty: bool,
    },
}

/// The block that the last line left open.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Leaf<'a> {
    None,
    /// With that line's text, which may turn out to be a table's header.
    Paragraph(&'a [u8]),
    Table,
    Fence {
        mark: u8,
        length: usize,
    },
    Html(Html),
}

/// A place in a line. A tab can be partly passed, so the column is kept beside the offset.
#[derive(Clone, Copy, Default)]
struct Cursor {
    at: usize,
    column: usize,
}

impl Cursor {
    fn past_spaces(mut self, line: &[u8]) -> Cursor {
        while let Some(space @ (b' ' | b'\t')) = line.get(self.at) {
            self.column += if *space == b' ' { 1 } else { 4 - self.column % 4 };
            self.at += 1;
        }
        self
    }

    fn forward(mut self, line: &[u8], columns: usize) -> Cursor {
        for _ in 0..columns {
            self.column += 1;
            self.at += usize::from(line[self.at] != b'\t' || self.column.is_multiple_of(4));
        }
        self
    }

    /// Past the `>` here, and the one space that belongs to it.
    fn past_quote_mark(self, line: &[u8]) -> Cursor {
        self.forward(line, 1 + usize::from(matches!(line.get(self.at + 1), Some(b' ' | b'\t'))))
    }
}

/// The lines of a text, each with its kind.
pub struct Lines<'a> {
    text: &'a [u8],
    next: usize,
    containers: Vec<Container>,
    depth: usize,
    leaf: Leaf<'a>,
    /// For backticks and tildes, a length from which no closing fence is left, and the kinds of HTML that never end.
    /// They keep the pass linear.
    unclosable: [usize; 2],
    endless: Vec<Html>,
}

impl<'a> Lines<'a> {
    pub fn of(text: &'a [u8]) -> Self {
        Lines::from(text, 0)
    }

    /// Those from an offset on, which is taken for the start of the text.
    pub fn from(text: &'a [u8], next: usize) -> Self {
        let (containers, endless) = (Vec::new(), Vec::new());
        Lines { text, next, containers, depth: 0, leaf: Leaf::None, unclosable: [usize::MAX; 2], endless }
    }

    /// How many of the open containers the line goes on with, and the place after their marks.
    fn continued(&self, line: &[u8]) -> (usize, Cursor) {
        let mut cursor = Cursor::default();
        let mut first = cursor.past_spaces(line);
        for (index, container) in self.containers.iter().enumerate() {
            let indent = first.column - cursor.column;
            match *container {
                Container::Quote if indent < 4 && line.get(first.at) == Some(&b'>') => {
                    cursor = first.past_quote_mark(line);
                    first = cursor.past_spaces(line);
                }
                Container::Entry { is_empty: false, .. } if first.at == line.len() => {}
                Container::Entry { width, .. } if indent >= width && first.at < line.len() => {
                    cursor = cursor.forward(line, width);
                }
                _ => return (index, cursor),
            }
        }
        (self.containers.len(), cursor)
    }

    fn close_from(&mut self, kept: usize) {
        self.depth -= self.containers[kept..].iter().filter(|each| **each != Container::Quote).count();
        self.containers.truncate(kept);
        self.leaf = Leaf::None;
    }

    /// The line's kind, if the open fence or raw HTML takes it.
    fn raw_line(&mut self, line: &[u8], cursor: Cursor) -> Option<Kind> {
        let (is_last, kind) = match self.leaf {
            Leaf::Fence { mark, length } => {
                (closing_fence(line, cursor, mark).is_some_and(|closing| closing >= length), Kind::Fenced)
            }
            Leaf::Html(open) if !(open.ends_at_a_blank() && lines::is_blank(&line[cursor.at..])) => {
                (open.ends_in(&line[cursor.at..]), kind_of(open))
            }
            _ => return None,
        };
        self.leaf = if is_last { Leaf::None } else { self.leaf };
        Some(kind)
    }

    /// The kind of the line, where its text starts, and how many entries it goes on with.
    fn read(&mut self, line: &'a [u8]) -> (Kind, usize, usize) {
        let (mut kept, mut cursor) = self.continued(line);
        if let Some(kind) = (kept == self.containers.len()).then(|| self.raw_line(line, cursor)).flatten() {
            return (kind, cursor.at, self.depth);
        }
        let mut inherited = None;
        loop {
            let first = cursor.past_spaces(line);
            let (rest, indent) = (&line[first.at..], first.column - cursor.column);
            let is_within = kept == self.containers.len();
            let in_paragraph = matches!(self.leaf, Leaf::Paragraph(_));
            let (kind, leaf) = match (indent < 4).then(|| self.block_starting(rest, kept)).flatten() {
                _ if rest.is_empty() => (Kind::Blank, Leaf::None),
                Some(block) => block,
                None => match container_starting(line, cursor, in_paragraph && is_within) {
                    Some((container, inside)) if kept < MOST_NESTING => {
                        self.close_from(kept);
                        inherited.get_or_insert(self.depth);
                        self.fill_entries();
                        self.containers.push(container);
                        self.depth += usize::from(container != Container::Quote);
                        (kept, cursor) = (kept + 1, inside);
                        continue;
                    }
                    _ if is_within && indent < 4 && self.is_delimiter(rest) => (Kind::Row, Leaf::Table),
                    _ if in_paragraph => {
                        self.leaf = Leaf::Paragraph(rest);
                        return (Kind::Continuation, first.at, self.depth);
                    }
                    _ if indent >= 4 => (Kind::Indented, Leaf::None),
                    _ if self.leaf == Leaf::Table && is_within => (Kind::Row, Leaf::Table),
                    _ => (Kind::Paragraph, Leaf::Paragraph(rest)),
                },
            };
            self.close_from(kept);
            if kind != Kind::Blank {
                self.fill_entries();
            }
            self.leaf = leaf;
            return (kind, first.at, inherited.unwrap_or(self.depth));
        }
    }

    /// The innermost entry now has something in it, so a blank line no longer ends it.
    fn fill_entries(&mut self) {
        if let Some(Container::Entry { is_empty, .. }) = self.containers.last_mut() {
            *is_empty = false;
        }
    }

    fn is_delimiter(&self, rest: &[u8]) -> bool {
        matches!(self.leaf, Leaf::Paragraph(header) if table::is_delimiter_under(header, rest))
    }

    /// The heading, rule, fence or HTML that `rest` starts, within the first `kept` containers.
    fn block_starting(&mut self, rest: &[u8], kept: usize) -> Option<(Kind, Leaf<'a>)> {
        let in_paragraph = matches!(self.leaf, Leaf::Paragraph(_));
        match *rest.first()? {
            b'#' => lines::heading(rest).map(|_| (Kind::Heading, Leaf::None)),
            b'=' | b'-' if in_paragraph && kept == self.containers.len() && lines::is_underline(rest) => {
                Some((Kind::Underline, Leaf::None))
            }
            b'-' | b'*' | b'_' => lines::is_rule(rest).then_some((Kind::Rule, Leaf::None)),
            b'`' | b'~' => {
                let (mark, length, info) = lines::fence(rest)?;
                let opens = !(mark == b'`' && info.contains(&b'`')) && (kept > 0 || self.fence_closes(mark, length));
                opens.then_some((Kind::Fenced, Leaf::Fence { mark, length }))
            }
            b'<' => {
                // Only a lone tag cannot start straight under a line of a paragraph.
                let open = html::starting(rest).filter(|open| !in_paragraph || *open != Html::Lone)?;
                let leaf = if open.ends_in(rest) { Leaf::None } else { Leaf::Html(open) };
                (leaf == Leaf::None || kept > 0 || self.html_closes(open)).then_some((kind_of(open), leaf))
            }
            _ => None,
        }
    }

    fn fence_closes(&mut self, mark: u8, length: usize) -> bool {
        let unclosable = &mut self.unclosable[usize::from(mark == b'~')];
        if length >= *unclosable {
            return false;
        }
        let mut longest = 0;
        let closes = self.text[self.next..].lines().any(|line| {
            longest = longest.max(closing_fence(line, Cursor::default(), mark).unwrap_or(0));
            longest >= length
        });
        *unclosable = if closes { *unclosable } else { longest + 1 };
        closes
    }

    fn html_closes(&mut self, open: Html) -> bool {
        let ends = || self.text[self.next..].lines().any(|line| open.ends_in(line));
        if !open.ends_at_a_blank() && !self.endless.contains(&open) && !ends() {
            self.endless.push(open);
        }
        !self.endless.contains(&open)
    }
}

fn kind_of(open: Html) -> Kind {
    if open == Html::COMMENT { Kind::Comment } else { Kind::Html }
}

/// The length of the fence, if the line could close one.
fn closing_fence(line: &[u8], cursor: Cursor, mark: u8) -> Option<usize> {
    let first = cursor.past_spaces(line);
    let (own, length, rest) = lines::fence(&line[first.at..])?;
    (own == mark && first.column - cursor.column < 4 && lines::is_blank(rest)).then_some(length)
}

/// The quote or list entry that starts at the cursor, and the place inside it.
fn container_starting(line: &[u8], cursor: Cursor, interrupts: bool) -> Option<(Container, Cursor)> {
    let first = cursor.past_spaces(line);
    let rest = line.get(first.at..).filter(|_| first.column - cursor.column < 4)?;
    let digits = rest.iter().take(9).take_while(|byte| byte.is_ascii_digit()).count();
    match (digits, &rest[digits..]) {
        (0, [b'>', ..]) => return Some((Container::Quote, first.past_quote_mark(line))),
        (0, [b'-' | b'*' | b'+', b' ' | b'\t', ..] | [b'-' | b'*' | b'+'])
        | (1.., [b'.' | b')', b' ' | b'\t', ..] | [b'.' | b')']) => {}
        _ => return None,
    }
    let after_mark = first.forward(line, digits + 1);
    let words = after_mark.past_spaces(line);
    let is_empty = words.at == line.len();
    if interrupts && (is_empty || (digits > 0 && rest[..digits].trim_start_with(|c| c == '0') != b"1")) {
        return None;
    }
    // Five spaces or more after the mark are one space, and indented code.
    let gap = Some(words.column - after_mark.column).filter(|gap| *gap < 5 && !is_empty).unwrap_or(1);
    let inside = if is_empty { words } else { after_mark.forward(line, gap) };
    Some((Container::Entry { width: after_mark.column + gap - cursor.column, is_empty: true }, inside))
}

impl<'a> Iterator for Lines<'a> {
    type Item = Line<'a>;

    #[inline]
    fn next(&mut self) -> Option<Line<'a>> {
        let at = self.next;
        let (_, text) = lines::with_offsets(&self.text[at..]).next()?;
        self.next += text.len();
        let (kind, start, inherited) = match (self.leaf, text[0]) {
            // Most of a large backlog's lines are rows, or empty.
            (Leaf::Table, b'|') if self.containers.is_empty() => (Kind::Row, 0, 0),
            (Leaf::None | Leaf::Paragraph(_) | Leaf::Table, b'\n') if self.containers.is_empty() => {
                self.leaf = Leaf::None;
                (Kind::Blank, 0, 0)
            }
            _ => self.read(lines::without_end(text)),
        };
        Some(Line { at, text, kind, start, depth: self.depth, inherited })
    }
}

/// The lines outside fenced code and comments, with their offsets. Indented ones count, since a piece cut from a list
/// has lost what it was indented under.
pub fn structural(text: &[u8]) -> impl Iterator<Item = (usize, &[u8])> {
    Lines::of(text).filter(|line| !matches!(line.kind, Kind::Fenced | Kind::Comment)).map(|line| (line.at, line.text))
}
