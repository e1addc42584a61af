//! The board as text. No line is wider than the window, and no meaning rests on colour.

use anstyle::Style;
use unicode_width::UnicodeWidthStr;

use crate::cli::columns::{drawing_width, head, padded, tail};
use crate::cli::output::{CAUTION, Lines, STRONG, clean};
use crate::cli::timeline::when;
use crate::reports::board::{Board, Card};
use crate::values::text::{count, one_line, some_of};
use crate::values::{ItemId, Status};

const INDENT: &str = "  ";
const BAR: usize = 20;
/// A title is cut to this before its detail moves to a line of its own.
const SHORTEST_TITLE: usize = 28;

/// A name, a title and a detail: one line of a list, or two where the window is narrow.
type ListLine = [String; 3];

fn line_of(card: &Card, detail: impl Into<String>) -> ListLine {
    [card.item.id.to_string(), card.item.title.clone(), detail.into()]
}

struct Screen<'a> {
    out: &'a mut Lines,
    width: usize,
    /// Whether long lists are shown whole.
    shows_all: bool,
}

pub fn draw(out: &mut Lines, board: &Board, shows_all: bool) {
    let (mut screen, cards, now) = (Screen { out, width: drawing_width(), shows_all }, board.cards_by_id(), board.now);
    let cards_of = |ids: &[ItemId]| ids.iter().filter_map(|id| cards.get(id.as_str()).copied()).collect::<Vec<_>>();
    screen.top(board);
    if board.attention.is_empty() && !board.items.is_empty() {
        screen.out.paragraph();
        screen.out.line("Nothing needs a person.");
    }
    screen.section(CAUTION, "Needs a person", 20, &board.attention, |each| {
        let title = cards.get(each.item.as_str()).map_or("", |card| &card.item.title);
        let hint = each.hint.as_ref().map(|hint| format!(". {hint}")).unwrap_or_default();
        [each.item.clone(), title.into(), format!("{}: {}{hint}", each.kind, each.message)]
    });
    screen.section(STRONG, "At work", 40, &board.at_work(), |(card, work)| {
        line_of(card, format!("{} {}{}", work.holder, work.summary(now), card.retried()))
    });
    screen.section(STRONG, "Claimed paths", 10, &board.claims, |claim| {
        [
            claim.pattern.to_string(),
            claim.intent.clone(),
            format!("{} for another {}", claim.holder, claim.expires - now),
        ]
    });
    screen.section(STRONG, "Waiting for review", 10, &board.in_review(), |card| {
        let since = card.status_age(now).map(|age| format!(" for {age}")).unwrap_or_default();
        let branch = card.branch.as_ref().map(|branch| format!(", on branch {branch}")).unwrap_or_default();
        line_of(card, format!("{}{since}{branch}", card.item.status))
    });
    screen.section(STRONG, "Landed this week", 5, &cards_of(&board.landed), |card| line_of(card, card.landing(now)));
    screen.section(STRONG, "Next", 5, &cards_of(&board.next), |card| {
        line_of(card, card.priority.as_deref().unwrap_or_default())
    });
    screen.section(STRONG, "Not offered", 8, &not_offered(board), |card| match &card.waits_for[..] {
        awaited if awaited.is_empty() || !is_ready(card) => line_of(card, card.not_offered.as_deref().unwrap_or("")),
        awaited => line_of(card, format!("waits for {}", some_of(awaited, 3))),
    });
    if board.progress.len() > 1 {
        screen.section(STRONG, "Progress", 10, &board.progress, |group| {
            let done = BAR * group.done / group.total.max(1);
            let bar = format!("[{}{}]", "#".repeat(done), ".".repeat(BAR - done));
            [group.name.clone(), bar, format!("{} of {} done", group.done, group.total)]
        });
    }
}

fn is_ready(card: &Card) -> bool {
    matches!(card.item.status, Status::Ready | Status::InProgress)
}

/// The open items that no other list has. Those that look ready come first, since only they are a puzzle.
fn not_offered(board: &Board) -> Vec<&Card> {
    let is_listed = |card: &Card| card.work.is_some() || card.item.status.is_handed_in();
    let is_left = |card: &&Card| card.not_offered.is_some() && !is_listed(card) && card.item.status != Status::Blocked;
    let mut left: Vec<&Card> = board.items.iter().filter(is_left).collect();
    left.sort_by_key(|card| !is_ready(card));
    left
}

impl Screen<'_> {
    fn top(&mut self, board: &Board) {
        let from = board.short_commit().map(|commit| format!(", from {commit}")).unwrap_or_default();
        let on = board.trunk.as_ref().map(|trunk| format!(" on {trunk}")).unwrap_or_default();
        let stale = if board.fresh { "" } else { " (the last known state)" };
        self.wrapped(STRONG, 0, &plain(&format!("{} at {}{from}{on}{stale}", board.project, when(board.now))));
        if board.items.is_empty() {
            self.out.line("The backlog has no items yet.");
            for (command, purpose) in board.first_steps() {
                self.wrapped(Style::new(), INDENT.len(), &format!("`{command}` {purpose}"));
            }
            return;
        }
        let name =
            |status: &Status| if *status == Status::Unset { "with no Status".into() } else { status.to_string() };
        let counts = board.columns.iter().map(|column| format!("{} {}", column.count, name(&column.status)));
        let counts = format!("{}: {}", count(board.items.len(), "item"), some_of(counts, 12));
        self.wrapped(Style::new(), 0, &plain(&counts));
    }

    fn wrapped(&mut self, style: Style, indent: usize, text: &str) {
        let room = self.width - indent;
        let options = textwrap::Options::new(room).word_splitter(textwrap::WordSplitter::NoHyphenation);
        for line in textwrap::wrap(text, options) {
            self.out.styled(style, format!("{:indent$}{}", "", cut(&line, room)));
        }
    }

    /// A list under its heading, unless it is empty.
    fn section<T>(&mut self, style: Style, heading: &str, most: usize, all: &[T], entry: impl Fn(&T) -> ListLine) {
        if all.is_empty() {
            return;
        }
        // The line that tells of more takes the room of one.
        let shown = if self.shows_all || all.len() <= most + 1 { all.len() } else { most };
        self.out.paragraph();
        self.out.styled(style, format!("{heading} ({})", all.len()));
        self.entries(&all[..shown].iter().map(|each| entry(each).map(|part| plain(&part))).collect::<Vec<_>>());
        if shown < all.len() {
            self.out.line(format!("{INDENT}and {} more (--all lists them)", all.len() - shown));
        }
    }

    fn entries(&mut self, entries: &[ListLine]) {
        let [names, longest, details] =
            [0, 1, 2].map(|part| entries.iter().map(|line| line[part].width()).max().unwrap_or(0));
        let names = names.min(self.width / 2);
        let margin = names + 2 * INDENT.len();
        let beside = (self.width - margin).checked_sub(if details == 0 { 0 } else { details + INDENT.len() });
        let titles = beside.filter(|room| *room >= longest.min(SHORTEST_TITLE)).map(|room| room.min(longest));
        for [name, title, detail] in entries {
            let name = padded(&cut_middle(name, names), names);
            if let Some(titles) = titles {
                let title = padded(&cut(title, titles), titles);
                self.out.line(format!("{INDENT}{name}{INDENT}{title}{INDENT}{detail}").trim_end());
                continue;
            }
            self.out.line(format!("{INDENT}{name}{INDENT}{}", cut(title, self.width - margin)).trim_end());
            if !detail.is_empty() {
                self.wrapped(Style::new(), if margin <= self.width / 4 { margin } else { 2 * INDENT.len() }, detail);
            }
        }
    }
}

fn plain(text: &str) -> String {
    one_line(&clean(text))
}

/// At most `width` columns of it.
fn cut(text: &str, width: usize) -> String {
    if text.width() <= width {
        text.to_owned()
    } else {
        format!("{}..", head(text, width.saturating_sub(2)).trim_end())
    }
}

/// The same for a name, whose end often tells it from its neighbours.
fn cut_middle(name: &str, width: usize) -> String {
    let end = tail(name, width / 3);
    if name.width() <= width {
        name.to_owned()
    } else {
        cut(&name[..name.len() - end.len()], width - end.width()) + end
    }
}
