//! The fuzz targets' checks, on files put together at random from the lines of every layout.

use fastrand::Rng;

use crate::fuzzing;

const ROUNDS: u64 = 3000;
const LINES: [&str; 44] = [
    "",
    "",
    "",
    "---",
    "===",
    "Words",
    "```",
    "<!--",
    "-->",
    "<br>",
    "# Plan",
    "## Later",
    "### BL-1 — A",
    "#### BL-2 b",
    "## US-1 - A",
    "## ✅ US-2: B",
    "## [ ] T003 C",
    "## ~~US-4 D~~",
    "US-5 - E",
    "Status: To Do",
    "- **Status:** ✅ done",
    "Lock: —",
    "  - Lock: ann-1@2026-05-04T16:00Z",
    "  - Status: blocked",
    "  - Depends on: T1, é",
    "- [ ] Wash",
    "- [x] Wash",
    "  * [-] T1 [P] Dry",
    "1. [ ] 2.1 Wax",
    "\t- [ ] #3 Park",
    "> - [ ] Quoted",
    "- Note",
    "  wrapped",
    "| ID | Status | Lock |",
    "|---|---|---|",
    "| F-1 | ready | — |",
    "| 2 | ✅",
    "| Status | ready |",
    "> **Notes:** F-1: x",
    "id: TASK-1",
    "status: 'To Do'",
    "lock:",
    "labels: [a, é]",
    "  - b",
];

fn lines(rng: &mut Rng, mut marked: impl FnMut(&mut Rng) -> &'static str) -> String {
    let start = ["", "", "", "---\nid: TASK-2\n", "| ID | Status | Lock |\n|---|---|---|\n"];
    let (start, count) = (rng.choice(start).unwrap(), rng.usize(1..12));
    (0..count).fold(start.to_owned(), |text, _| format!("{text}{}{}\n", marked(rng), rng.choice(LINES).unwrap()))
}

fn for_each_seed(check: fn(&[u8]), marked: fn(&mut Rng) -> &'static str) {
    for seed in 0..std::env::var("SHUFFLED_ROUNDS").map_or(ROUNDS, |rounds| rounds.parse().unwrap()) {
        let text = lines(&mut Rng::with_seed(seed), marked);
        assert!(std::panic::catch_unwind(|| check(text.as_bytes())).is_ok(), "seed {seed}:\n{text}");
    }
}

#[test]
fn any_file_is_read_and_edited_without_loss() {
    for_each_seed(fuzzing::backlog, |_| "");
}

#[test]
fn any_three_versions_merge_alike_from_both_sides() {
    for_each_seed(fuzzing::merge, |rng| rng.choice(["", "", "", "2", "3", "4", "5", "6"]).unwrap());
}
