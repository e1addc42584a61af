//! The fuzz targets' checks, on files put together at random from the lines of every layout.

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;

use crate::{fuzzing, property};

const CASES: u32 = 3000;
const LINES: [&str; 52] = [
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
    "## Done",
    "## 2. Mail",
    "## US-1 - A — done",
    "**Done when:**",
    "- [ ] Wax (deferred)",
    "- **E1:** Park",
    "- **E2:** Lock up",
    "| US-1 | done | — |",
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

const STARTS: [&str; 5] = ["", "", "", "---\nid: TASK-2\n", "| ID | Status | Lock |\n|---|---|---|\n"];

/// Which versions have a line, as [`fuzzing::merge`] reads it.
const VERSIONS: [&str; 8] = ["", "", "", "2", "3", "4", "5", "6"];
/// Lines with a word that the merge must not lose.
const ADDED: [&str; 6] = ["2newa", "4newb", "2  - newc", "4- [ ] newd", "2Owner: newe", "4| F-3 | ready | — | newf |"];
/// Each side takes the lock, so that there is a decision to make.
const RACE: &str = "### BL-7 — Raced\n1Lock: —\n2Lock: ann-1@2026-05-04T16:00Z\n4Lock: ben-1@2026-05-04T17:00Z";

fn file(line: impl Strategy<Value = String>) -> impl Strategy<Value = String> {
    (select(&STARTS), vec(line, 1..12)).prop_map(|(start, lines)| format!("{start}{}\n", lines.join("\n")))
}

#[test]
fn any_file_is_read_and_edited_without_loss() {
    property::check(CASES, file(select(&LINES).prop_map_into()), |text| fuzzing::backlog(text.as_bytes()));
}

#[test]
fn any_three_versions_merge_alike_from_both_sides_and_without_loss() {
    let line = prop_oneof![
        16 => (select(&VERSIONS), select(&LINES)).prop_map(|(versions, line)| format!("{versions}{line}")),
        3 => select(&ADDED).prop_map_into(),
        1 => Just(RACE.to_owned()),
    ];
    property::check(CASES, file(line), |text| fuzzing::merge(text.as_bytes()));
}
