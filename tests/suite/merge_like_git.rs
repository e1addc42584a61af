//! Where git's line merge is clean and no lock, Status or ID is involved, the driver gives the same lines. And with a
//! lock contested beside such edits, it still neither doubles a line nor brings one back.

use std::cell::Cell;

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::{Index, select};

use crate::property;
use crate::world::{Repo, World};

const CASES: u32 = 160;

/// A file in one of the layouts, in which each line that says `note` is unlike any other.
fn document(layout: u8) -> Vec<String> {
    let each = |item: &dyn Fn(u8) -> String| (1..=3).map(item).collect::<String>();
    let text = match layout {
        0 => each(&|n| {
            format!(
                "### BL-{n} — Item {n}\n\n| Field | Value |\n|---|---|\n| Epic | note {n}a |\n| Status | ready |\n| Pillar | note {n}b |\n\
                 | Owner | note {n}c |\n| Lock | — |\n| Area | note {n}d |\n\nA note {n}e\nA note {n}f\n\n- [ ] A note {n}g\n\n"
            )
        }),
        1 => {
            each(&|n| format!("- [ ] T{n} Item {n}\n  - Lock: —\n  - A note {n}a\n  - A note {n}b\n  - A note {n}c\n"))
        }
        2 => {
            let rows =
                each(&|n| format!("| F-{n} | ready | Item {n} | — |\n| | | note {n}a | |\n| | | note {n}b | |\n"));
            format!("A note 0a\n\n| ID | Status | Title | Lock |\n|---|---|---|---|\n{rows}\nA note 0b\n")
        }
        _ => {
            let keys = each(&|n| format!("key{n}: note {n}a\nlist{n}:\n  - note {n}b\n  - note {n}c\n"));
            format!("---\nid: T-1\nstatus: ready\nlock: —\n{keys}---\n\n{}", each(&|n| format!("A note {n}d\n")))
        }
    };
    text.lines().map(str::to_owned).collect()
}

#[derive(Clone, Debug)]
enum Edit {
    RemoveNote,
    RewordNote,
    /// A line that changes the shape of what is around it, with `{}` for the edit's word.
    Insert(&'static str),
}

fn apply(edit: &Edit, place: Index, word: &str, lines: &mut Vec<String>) {
    let note = *place.get(&(0..lines.len()).filter(|at| lines[*at].contains("note")).collect::<Vec<_>>());
    match edit {
        Edit::RemoveNote => drop(lines.remove(note)),
        Edit::RewordNote => lines[note] = lines[note].replace("note", &format!("note {word}")),
        Edit::Insert(line) => lines.insert(1 + place.index(lines.len() - 1), line.replace("{}", word)),
    }
}

fn versions() -> impl Strategy<Value = [String; 3]> {
    let shapes = select(&["Urgent {}.\n", "## Later {}", "#### More {}", "<a id=\"{}\"></a>", ""]);
    let edit =
        prop_oneof![2 => Just(Edit::RemoveNote), 1 => Just(Edit::RewordNote), 4 => shapes.prop_map(Edit::Insert)];
    let side = vec((edit, any::<Index>()), 1..4);
    (0..4u8, side.clone(), side).prop_map(|(layout, ours, theirs)| {
        [("", Vec::new()), ("ours", ours), ("theirs", theirs)].map(|(name, edits)| {
            let mut lines = document(layout);
            for (number, (edit, place)) in edits.iter().enumerate() {
                apply(edit, *place, &format!("{name}{number}"), &mut lines);
            }
            lines.join("\n") + "\n"
        })
    })
}

/// The result of a command that merges `O`, `A` and `B` into `A`, and whether it is clean.
fn merged(folder: &Repo, command: &str, [base, ours, theirs]: &[String; 3]) -> (String, bool) {
    let outcome = folder.write("O", base).write("A", ours).write("B", theirs).cmd(command).run();
    outcome.expect(outcome.code.is_some_and(|code| code < 2 || command.starts_with("git")), "a merge");
    (folder.read("A"), outcome.succeeded())
}

const DRIVER: &str = "backlock merge-driver -- O A B 7 BACKLOG.md";

#[test]
fn what_git_settles_comes_out_the_same() {
    let (folder, settled) = (World::new().folder("work"), Cell::new(0));
    let cases = property::check(CASES, versions(), |texts| {
        let by_git = merged(&folder, "git merge-file A O B", &texts);
        if by_git.1 {
            assert_eq!(merged(&folder, DRIVER, &texts), by_git, "{}", texts.join("@@@@\n"));
            settled.update(|count| count + 1);
        }
    });
    assert!(settled.get() > cases / 2, "git settled only {}", settled.get());
}

#[test]
fn beside_a_contested_lock_no_line_is_doubled_or_brought_back() {
    let (folder, clean) = (World::new().folder("work"), Cell::new(0));
    let cases = property::check(CASES, versions(), |mut texts| {
        // One holder on both sides needs no history, and git cannot settle it.
        for (text, hour) in texts[1..].iter_mut().zip([10, 11]) {
            let at = text.match_indices('—').map(|(at, _)| at).find(|at| !text[*at..].starts_with("— Item")).unwrap();
            text.replace_range(at..at + '—'.len_utf8(), &format!("ann-1@2026-05-04T{hour}:00Z"));
        }
        let (result, is_clean) = merged(&folder, DRIVER, &texts);
        let count = |text: &str, line: &str| text.lines().filter(|each| *each == line).count();
        let all = || format!("{}@@@@\n{result}", texts.join("@@@@\n"));
        for line in texts.iter().flat_map(|text| text.lines()).filter(|line| is_clean && line.contains("note")) {
            let [base, ours, theirs] = texts.each_ref().map(|text| count(text, line));
            assert_eq!(count(&result, line), if base == 1 { ours.min(theirs) } else { 1 }, "{line:?} in {}", all());
        }
        assert!(!is_clean || result.matches("ann-1@").count() == 1, "{}", all());
        clean.update(|count| count + u32::from(is_clean));
    });
    assert!(clean.get() > cases / 3, "only {} merges were clean", clean.get());
}
