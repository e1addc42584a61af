//! What holds for every merge, tried on backlogs that seeded edits make. Cases by example are in `fixtures/merge`.

use fastrand::Rng;

use super::markers::Markers;
use super::*;
use crate::holds::Hold;
use crate::lock::{Lock, Time};

const ROUNDS: u64 = 1500;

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

fn backlog(rng: &mut Rng) -> Vec<String> {
    let (count, as_table) = (rng.u32(0..5), rng.bool());
    let head = ["# Shop", "", "| ID | Title | Status |", "|---|---|---|"].map(str::to_owned);
    let rows = (1..=count).map(|number| format!("| BL-{number} | Task {number} | ready |"));
    head.into_iter().chain(rows).chain((1..=count).flat_map(|number| item(number, as_table))).collect()
}

/// Makes one edit, as a person might or might not mean it. Whatever it adds carries `word`.
fn edit(lines: &mut Vec<String>, word: &str, rng: &mut Rng) {
    let at = rng.usize(..lines.len());
    let mut starts: Vec<usize> =
        (1..lines.len()).filter(|at| lines[*at].starts_with("### ")).map(|at| at - 1).collect();
    starts.push(lines.len());
    let some_item = rng.choice(starts.windows(2)).map(|pair| pair[0]..pair[1]);
    let mut with =
        |needle: &str| rng.choice((0..lines.len()).filter(|at| lines[*at].contains(needle)).collect::<Vec<_>>());
    let (lock, task, ready, row) = (with("Lock"), with("[ ]"), with("ready"), with("|"));
    match (rng.u8(0..15), some_item) {
        (0, _) => lines.insert(at, format!("Prose {word}")),
        (1, _) => lines.insert(at, format!("- [ ] Task {word}")),
        (2, _) if lines.len() > 1 => drop(lines.remove(at)),
        (3, _) => {
            lines[at] =
                lines[at].replacen("ask", &format!("ask {word}"), 1).replacen("bout", &format!("bout {word}"), 1)
        }
        (4, _) => {
            let number = rng.u32(5..9);
            lines.extend(item(number, rng.bool()).into_iter().chain([format!("Filed {word}")]));
            lines.insert(4.min(lines.len()), format!("| BL-{number} | Task {number} {word} | ready |"));
        }
        (5, Some(item)) if item.len() < lines.len() => drop(lines.drain(item)),
        (6, Some(item)) => lines[item.start..].rotate_left(item.len()),
        (7, _) => task.into_iter().for_each(|at| lines[at] = lines[at].replace("[ ]", "[x]")),
        (8 | 9, _) => {
            let value = format!("holder-{}@2026-05-04T1{}:00Z", rng.u8(0..3), rng.u8(0..3));
            lock.into_iter().for_each(|at| lines[at] = lines[at].replace('—', &value));
        }
        (10, _) => {
            let status = rng.choice(["done", "in-progress", "blocked"]).unwrap();
            ready.into_iter().for_each(|at| lines[at] = lines[at].replace("ready", status));
        }
        (11, _) => row.into_iter().for_each(|at| lines[at] = lines[at].replace(" |", "  |")),
        (12, _) => lines.insert(at, rng.choice(["", "---", "```", "## Later", "<!--", "-->"]).unwrap().to_owned()),
        (13, _) => lock.into_iter().for_each(|at| {
            let field =
                if lines[at].starts_with('|') { format!("| Owner | {word} |") } else { format!("**Owner:** {word}") };
            lines.insert(at, field);
        }),
        _ => lines.insert(at, format!("> **Lock lost** — {word}")),
    }
}

fn versions(seed: u64) -> Sides<String> {
    let mut rng = Rng::with_seed(seed);
    let base = backlog(&mut rng);
    let mut sides = Sides { ours: base.clone(), theirs: base.clone(), base };
    for side in Side::BOTH {
        for number in 0..rng.u8(1..5) {
            edit(&mut sides[side], &format!("added{side:?}{number}"), &mut rng);
        }
    }
    sides.map(|lines| {
        let eol = if rng.u8(0..10) == 0 { "\r\n" } else { "\n" };
        lines.join(eol) + if rng.u8(0..10) == 0 { "" } else { eol }
    })
}

/// A history in which every lock was acquired a fixed time before it expires.
fn evidence(contest: &Contest) -> Evidence {
    let stories = contest.units.as_ref().map(|unit| {
        let hold = |lock: &Lock| Hold::new(lock.clone(), Time::from_seconds(lock.expires.seconds() - 5400));
        Story { hold: unit.lock.held().map(hold), ..Story::default() }
    });
    Evidence { stories, ..Evidence::default() }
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
    let mut clean = 0;
    for seed in 0..ROUNDS {
        let Sides { base, ours, theirs } = versions(seed);
        let (one, other) = (merged(&base, &ours, &theirs), merged(&base, &theirs, &ours));
        let is_same = one.1 == other.1 && (!one.1 || one.0 == other.0);
        assert!(is_same, "seed {seed}\n{base}\n@@@@\n{ours}\n@@@@\n{theirs}\n@@@@\n{}\n@@@@\n{}", one.0, other.0);
        clean += u64::from(one.1);
    }
    assert!(clean > ROUNDS / 2, "only {clean} merges were clean");
}

#[test]
fn an_unchanged_side_gives_the_other() {
    // The sides differ in a section of their own, so that the whole file is not simply taken from one of them.
    let below =
        |text: &str, word: &str| format!("# Preface\n\n{word}\n\n# Backlog\n\n{}\n", text.replace('\r', "").trim_end());
    for seed in 0..ROUNDS {
        let Sides { base, ours, .. } = versions(seed);
        let result = merged(&below(&base, "old"), &below(&ours, "old"), &below(&base, "new"));
        assert_eq!(result, (below(&ours, "new"), true), "seed {seed}");
    }
}

#[test]
fn nothing_that_a_side_added_disappears() {
    for seed in 0..ROUNDS {
        let Sides { base, ours, theirs } = versions(seed);
        let (result, _) = merged(&base, &ours, &theirs);
        for word in ours.split_whitespace().chain(theirs.split_whitespace()).filter(|word| word.starts_with("added")) {
            assert!(
                result.contains(word),
                "seed {seed} lost {word}\n{base}\n@@@@\n{ours}\n@@@@\n{theirs}\n@@@@\n{result}"
            );
        }
    }
}

#[test]
fn markers_read_back_as_the_conflicts_that_they_stand_for() {
    let mut conflict = Merged::from(&b"Title\n=======\n"[..]);
    conflict.push_conflict(Sides { base: "old\n", ours: "", theirs: "new\n" });
    conflict.push(b"<<<<<<< never closed\n");
    let drawn = Markers { size: 9, shows_base: true, ..Markers::default() }.draw(conflict.clone());
    assert_eq!(markers::read(&drawn), conflict);
}
