//! `log --timeline`: one row for each holder of each item, along one time axis. Only ASCII is drawn, and no meaning
//! rests on colour.

use std::collections::BTreeMap;

use itertools::Itertools;
use unicode_width::UnicodeWidthStr;

use super::columns::{drawing_width, head, padded, tail};
use super::output::{Lines, clean};
use crate::reports::log::{Event, EventKind, HoldEnd, HoldReport};
use crate::values::{Holder, ItemId, Time};

const COLLISION: char = 'X';

/// Where two signs fall on one cell, the later in this list shows.
const SIGNS: [(char, &str); 8] = [
    ('=', "held"),
    ('+', "refreshed"),
    ('[', "taken"),
    (']', "released or handed off"),
    ('>', "still held"),
    ('~', "expired"),
    ('!', "overridden or lost"),
    (COLLISION, "collision"),
];

/// To the minute, so that the column is even.
pub fn when(at: Time) -> String {
    Time::from_seconds(at.seconds() - at.seconds().rem_euclid(60)).to_string()
}

type Lane<'a> = (&'a Holder, Vec<char>);

/// Items in ID order and then claims; each holder in the order of arrival.
struct Chart<'a> {
    rows: BTreeMap<ItemId, (&'a str, Vec<Lane<'a>>)>,
    start: Time,
    end: Time,
    cells: usize,
}

impl<'a> Chart<'a> {
    fn cell(&self, at: Time) -> usize {
        let span = (self.end - self.start).seconds().max(1);
        ((at - self.start).seconds().clamp(0, span) * (self.cells as i64 - 1) / span) as usize
    }

    fn put(&mut self, item: &'a str, holder: &'a Holder, cells: impl IntoIterator<Item = usize>, sign: char) {
        let (_, rows) = self.rows.entry(ItemId::new(item)).or_insert((item, Vec::new()));
        let index = rows.iter().position(|(each, _)| *each == holder).unwrap_or(rows.len());
        if index == rows.len() {
            rows.push((holder, vec![' '; self.cells]));
        }
        let weight = |sign: char| SIGNS.iter().position(|(each, _)| *each == sign);
        for cell in cells {
            let shown = &mut rows[index].1[cell];
            *shown = std::cmp::max_by_key(*shown, sign, |sign| weight(*sign));
        }
    }

    fn put_hold(&mut self, hold: &'a HoldReport) {
        let end = match hold.ending.end {
            HoldEnd::Live => '>',
            HoldEnd::Released | HoldEnd::HandedOff | HoldEnd::Withdrawn => ']',
            HoldEnd::Expired => '~',
            HoldEnd::Overridden | HoldEnd::Swept | HoldEnd::Lost => '!',
        };
        let (from, until) = (self.cell(hold.from), self.cell(hold.until));
        let first = if hold.from < self.start { '=' } else { '[' };
        for (cells, sign) in [(from..=until, '='), (from..=from, first), (until..=until, end)] {
            self.put(&hold.item, &hold.holder, cells, sign);
        }
    }

    fn put_event(&mut self, event: &'a Event) {
        let cell = [self.cell(event.at)];
        match event.kind {
            EventKind::Refresh => self.put(&event.item, &event.holder, cell, '+'),
            EventKind::Collision => event.parties().for_each(|holder| self.put(&event.item, holder, cell, COLLISION)),
            _ => {}
        }
    }
}

pub fn draw(out: &mut Lines, holds: &[HoldReport], events: &[Event], since: Option<Time>) {
    let times = || holds.iter().flat_map(|hold| [hold.from, hold.until]).chain(events.iter().map(|event| event.at));
    let (Some(start), Some(end)) = (times().min(), times().max()) else { return };
    let (start, width) = (since.map_or(start, |since| since.max(start)), drawing_width());
    let column =
        |names: &mut dyn Iterator<Item = &str>| names.map(|name| clean(name).width()).max().unwrap_or(0).min(width / 4);
    let items = column(&mut events.iter().map(|event| &*event.item).chain(holds.iter().map(|hold| &*hold.item)));
    let parties = events.iter().flat_map(Event::parties);
    let holders = column(&mut parties.chain(holds.iter().map(|hold| &hold.holder)).map(Holder::as_str));
    let margin = items + holders + 3;
    let mut chart = Chart { rows: BTreeMap::new(), start, end, cells: width - margin - 2 };
    holds.iter().for_each(|hold| chart.put_hold(hold));
    events.iter().for_each(|event| chart.put_event(event));
    let (first, last) = (when(start), when(end));
    // On a narrow terminal the first time reaches into the margin.
    let indent = margin.min(width - first.len() - last.len() - 1);
    let rest = width - indent - first.len();
    out.line(format!("{:indent$}{first}{last:>rest$}", ""));
    for (item, rows) in chart.rows.values() {
        for (index, (holder, cells)) in rows.iter().enumerate() {
            let (item, holder) = (fitted(if index == 0 { item } else { "" }, items), fitted(holder.as_str(), holders));
            out.line(format!("{item}  {holder} |{}|", String::from_iter(cells)));
        }
    }
    let is_used = |sign: char| chart.rows.values().flat_map(|(_, rows)| rows).any(|(_, cells)| cells.contains(&sign));
    out.paragraph();
    write_key(out, SIGNS.iter().filter(|(sign, _)| is_used(*sign)), width);
    for event in events.iter().filter(|event| event.kind == EventKind::Collision) {
        let line = format!("{COLLISION} {} {}: {}", when(event.at), event.item, event.parties().join(" and "));
        out.line(fitted(&line, width).trim_end());
    }
}

fn write_key<'a>(out: &mut Lines, signs: impl Iterator<Item = &'a (char, &'a str)>, width: usize) {
    let mut line = String::new();
    for entry in signs.map(|(sign, meaning)| format!("{sign} {meaning}")) {
        if line.len() + entry.len() > width {
            out.line(std::mem::take(&mut line).trim_end());
        }
        line += &format!("{entry}   ");
    }
    out.line(line.trim_end());
}

/// Padded or cut to exactly `width` columns. Names differ most at their ends, so the middle gives way.
fn fitted(text: &str, width: usize) -> String {
    let (text, room) = (clean(text), width.saturating_sub(2));
    let shortened = || format!("{}..{}", head(&text, room - room / 2), tail(&text, room / 2));
    padded(&if text.width() > width { shortened() } else { text }, width)
}
