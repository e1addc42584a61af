//! What holds for every merge, tried on backlogs that seeded edits make. Cases by example are in `fixtures/merge`.

use std::cell::Cell;

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::{Index, select};

use super::markers::Markers;
use super::*;
use crate::model::holds::Hold;
use crate::property;
use crate::values::{Lock, Time};

const CASES: u32 = 1500;

fn item(number: u32, as_table: bool) -> Vec<String> {
    let fields = if as_table {
        "| Field  | Value      |\n|--------|------------|\n| Status | ready      |\n| Test   | not-tested |\n| Lock   | —          |"
    } else {
        "**Status:** ready\n**Test:** not-tested\n**Lock:** —"
    };
    let text = format!(
        "\n### BL-{number} — Task {number}\n\n{fields}\n\nAbout {number}.\n\n- [ ] Do {number}\n- [ ] Test {number}"
    );
    text.split('\n').map(str::to_owned).collect()
}

fn backlog(count: u32, as_table: bool) -> Vec<String> {
    let head = ["# Shop", "", "| ID | Title | Status |", "|---|---|---|"].map(str::to_owned);
    let rows = (1..=count).map(|number| format!("| BL-{number} | Task {number} | ready |"));
    head.into_iter().chain(rows).chain((1..=count).flat_map(|number| item(number, as_table))).collect()
}

/// One edit, as a person might or might not mean it.
#[derive(Clone, Debug)]
enum Edit {
    /// A line, with `{}` for the edit's word.
    Insert(&'static str),
    Remove,
    Reword,
    File {
        number: u32,
        as_table: bool,
    },
    RemoveItem,
    MoveItem,
    Tick,
    Take {
        holder: u8,
        hour: u8,
    },
    SetStatus(&'static str),
    Repad,
    AddField,
}

fn edits() -> impl Strategy<Value = Edit> {
    prop_oneof![
        3 => select(&["Prose {}", "- [ ] Task {}", "> **Lock lost** — {}"]).prop_map(Edit::Insert),
        1 => select(&["", "---", "```", "## Later", "<!--", "-->"]).prop_map(Edit::Insert),
        7 => select(&[Edit::Remove, Edit::Reword, Edit::RemoveItem, Edit::MoveItem, Edit::Tick, Edit::Repad, Edit::AddField]),
        1 => (5..9u32, any::<bool>()).prop_map(|(number, as_table)| Edit::File { number, as_table }),
        2 => (0..3u8, 10..13u8).prop_map(|(holder, hour)| Edit::Take { holder, hour }),
        1 => select(&["done", "in-progress", "blocked"]).prop_map(Edit::SetStatus),
    ]
}

/// Makes the edit at one of the places that it fits, if there is any. Whatever it adds carries `word`.
fn apply(edit: &Edit, place: Index, word: &str, lines: &mut Vec<String>) {
    let needle = match edit {
        Edit::RemoveItem | Edit::MoveItem => "### ",
        Edit::Tick => "[ ]",
        Edit::Take { .. } | Edit::AddField => "Lock",
        Edit::SetStatus(_) => "ready",
        Edit::Repad => "|",
        Edit::Insert(_) | Edit::Remove | Edit::Reword | Edit::File { .. } => "",
    };
    let places: Vec<usize> = (0..lines.len()).filter(|at| lines[*at].contains(needle)).collect();
    if places.is_empty() {
        return;
    }
    let at = *place.get(&places);
    // An item runs from the line above its heading.
    let end = places.iter().find(|next| **next > at).map_or(lines.len(), |next| next - 1);
    let whole_item = at.saturating_sub(1)..end;
    match *edit {
        Edit::Insert(line) => lines.insert(at, line.replace("{}", word)),
        Edit::Remove => drop(lines.remove(at)),
        Edit::Reword => {
            lines[at] =
                lines[at].replacen("ask", &format!("ask {word}"), 1).replacen("bout", &format!("bout {word}"), 1)
        }
        Edit::File { number, as_table } => {
            lines.extend(item(number, as_table).into_iter().chain([format!("Filed {word}")]));
            lines.insert(4, format!("| BL-{number} | Task {number} {word} | ready |"));
        }
        Edit::RemoveItem => drop(lines.drain(whole_item)),
        Edit::MoveItem => lines[whole_item.start..].rotate_left(whole_item.len()),
        Edit::Tick => lines[at] = lines[at].replace("[ ]", "[x]"),
        Edit::Take { holder, hour } => {
            lines[at] = lines[at].replace('—', &format!("holder-{holder}@2026-05-04T{hour}:00Z"))
        }
        Edit::SetStatus(status) => lines[at] = lines[at].replace("ready", status),
        Edit::Repad => lines[at] = lines[at].replace(" |", "  |"),
        Edit::AddField if lines[at].starts_with('|') => lines.insert(at, format!("| Owner | {word} |")),
        Edit::AddField => lines.insert(at, format!("**Owner:** {word}")),
    }
}

fn versions() -> impl Strategy<Value = Sides<String>> {
    let side = || vec((edits(), any::<Index>()), 1..5);
    let form = || (proptest::bool::weighted(0.1), proptest::bool::weighted(0.1));
    (0..5u32, any::<bool>(), side(), side(), [form(), form(), form()]).prop_map(
        |(count, as_table, ours, theirs, forms)| {
            let text = |name: &str, edits: &[(Edit, Index)], (is_crlf, is_unterminated): (bool, bool)| {
                let mut lines = backlog(count, as_table);
                for (number, (edit, place)) in edits.iter().enumerate() {
                    apply(edit, *place, &format!("added{name}{number}"), &mut lines);
                }
                let eol = if is_crlf { "\r\n" } else { "\n" };
                lines.join(eol) + if is_unterminated { "" } else { eol }
            };
            Sides {
                base: text("", &[], forms[0]),
                ours: text("Ours", &ours, forms[1]),
                theirs: text("Theirs", &theirs, forms[2]),
            }
        },
    )
}

/// A history in which every lock was acquired a fixed time before it expires.
fn evidence(contest: &Contest) -> Evidence {
    let logs = contest.units.as_ref().map(|unit| {
        let hold = |lock: &Lock| Hold::new(lock.clone(), Time::from_seconds(lock.expires.seconds() - 5400));
        SideLog { hold: unit.lock.held().map(hold), ..SideLog::default() }
    });
    Evidence { logs, ..Evidence::default() }
}

/// The text with markers, and whether it is clean.
fn merged(base: &str, ours: &str, theirs: &str) -> (String, bool) {
    let texts = Sides { base, ours, theirs }.map(str::as_bytes);
    let (merged, _) = merge_backlog(texts, "BACKLOG.md".into(), &Arc::default(), &mut evidence).unwrap();
    let is_clean = merged.is_clean();
    (String::from_utf8(Markers::default().draw(merged)).unwrap(), is_clean)
}

#[test]
fn swapping_the_sides_gives_the_same_clean_result() {
    let clean = Cell::new(0);
    let cases = property::check(CASES, versions(), |Sides { base, ours, theirs }| {
        let (one, other) = (merged(&base, &ours, &theirs), merged(&base, &theirs, &ours));
        let is_same = one.1 == other.1 && (!one.1 || one.0 == other.0);
        assert!(is_same, "{base}\n@@@@\n{ours}\n@@@@\n{theirs}\n@@@@\n{}\n@@@@\n{}", one.0, other.0);
        clean.update(|count| count + u32::from(one.1));
    });
    assert!(clean.get() > cases / 2, "only {} merges were clean", clean.get());
}

#[test]
fn an_unchanged_side_gives_the_other() {
    // The sides differ in a section of their own, so that the whole file is not simply taken from one of them.
    let below =
        |text: &str, word: &str| format!("# Preface\n\n{word}\n\n# Backlog\n\n{}\n", text.replace('\r', "").trim_end());
    property::check(CASES, versions(), |Sides { base, ours, .. }| {
        let result = merged(&below(&base, "old"), &below(&ours, "old"), &below(&base, "new"));
        assert_eq!(result, (below(&ours, "new"), true));
    });
}

#[test]
fn nothing_that_a_side_added_disappears() {
    property::check(CASES, versions(), |Sides { base, ours, theirs }| {
        let (result, _) = merged(&base, &ours, &theirs);
        for word in ours.split_whitespace().chain(theirs.split_whitespace()).filter(|word| word.starts_with("added")) {
            assert!(result.contains(word), "lost {word}\n{base}\n@@@@\n{ours}\n@@@@\n{theirs}\n@@@@\n{result}");
        }
    });
}

#[test]
fn every_line_of_a_clean_merge_comes_from_a_side_or_is_a_notice_a_merged_field_or_a_merged_row() {
    property::check(CASES, versions(), |texts| {
        if let (result, true) = merged(&texts.base, &texts.ours, &texts.theirs) {
            crate::fuzzing::assert_nothing_invented(texts.as_ref().map(|text| text.as_bytes()), result.as_bytes());
        }
    });
}

#[test]
fn markers_read_back_as_the_conflicts_that_they_stand_for() {
    let mut conflict = Merged::clean("Title\n=======\n");
    conflict.push_conflict(Sides { base: "old\n", ours: "", theirs: "new\n" });
    conflict.push(b"<<<<<<< never closed\n");
    let drawn = Markers { size: 9, shows_base: true, ..Markers::default() }.draw(conflict.clone());
    assert_eq!(markers::read(&drawn), conflict);
}
