//! Where git's line merge is clean and no lock, Status or ID is involved, the driver gives the same lines. And with a
//! lock contested beside such edits, it still neither doubles a line nor brings one back.

use fastrand::Rng;

use crate::world::{Repo, World};

const ROUNDS: u64 = 160;

/// A file in one of the layouts, in which each line that says `note` is unlike any other.
fn document(layout: u64) -> Vec<String> {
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

/// Removes or rewords a note, or puts in a line that changes the shape of what is around it.
fn edit(lines: &mut Vec<String>, word: &str, rng: &mut Rng) {
    let note = rng.choice((0..lines.len()).filter(|at| lines[*at].contains("note")).collect::<Vec<_>>()).unwrap();
    match rng.u8(0..7) {
        0 | 1 => drop(lines.remove(note)),
        2 => lines[note] = lines[note].replace("note", &format!("note {word}")),
        _ => {
            let shapes = [
                format!("Urgent {word}.\n"),
                format!("## Later {word}"),
                format!("#### More {word}"),
                format!("<a id=\"{word}\"></a>"),
                String::new(),
            ];
            let at = rng.usize(1..lines.len());
            lines.insert(at, rng.choice(shapes).unwrap());
        }
    }
}

fn versions(seed: u64) -> [String; 3] {
    let (mut rng, base) = (Rng::with_seed(seed), document(seed % 4));
    let mut side = |name: &str| {
        let mut lines = base.clone();
        (0..rng.u8(1..4)).for_each(|number| edit(&mut lines, &format!("{name}{number}"), &mut rng));
        lines
    };
    [base.clone(), side("ours"), side("theirs")].map(|lines| lines.join("\n") + "\n")
}

/// The result of a command that merges `O`, `A` and `B` into `A`, and whether it is clean.
fn merged(folder: &Repo, command: &str, [base, ours, theirs]: &[String; 3]) -> (String, bool) {
    let outcome = folder.write("O", base).write("A", ours).write("B", theirs).cmd(command).run();
    outcome.expect(outcome.code.is_some_and(|code| code < 2 || command.starts_with("git")), "a merge");
    (folder.read("A"), outcome.succeeded())
}

const DRIVER: &str = "backlock merge-driver -- O A B 7 BACKLOG.md";

fn seeds() -> std::ops::Range<u64> {
    0..std::env::var("MERGE_ROUNDS").map_or(ROUNDS, |rounds| rounds.parse().unwrap())
}

#[test]
fn what_git_settles_comes_out_the_same() {
    let (folder, mut settled) = (World::new().folder("work"), 0);
    for (seed, texts) in seeds().map(|seed| (seed, versions(seed))) {
        let by_git = merged(&folder, "git merge-file A O B", &texts);
        if by_git.1 {
            assert_eq!(merged(&folder, DRIVER, &texts), by_git, "seed {seed}\n{}", texts.join("@@@@\n"));
            settled += 1;
        }
    }
    assert!(settled > ROUNDS / 2, "git settled only {settled}");
}

#[test]
fn beside_a_contested_lock_no_line_is_doubled_or_brought_back() {
    let (folder, mut clean) = (World::new().folder("work"), 0);
    for seed in seeds() {
        let mut texts = versions(seed);
        // One holder on both sides needs no history, and git cannot settle it.
        for (text, hour) in texts[1..].iter_mut().zip([10, 11]) {
            let at = text.match_indices('—').map(|(at, _)| at).find(|at| !text[*at..].starts_with("— Item")).unwrap();
            text.replace_range(at..at + '—'.len_utf8(), &format!("ann-1@2026-05-04T{hour}:00Z"));
        }
        let (result, is_clean) = merged(&folder, DRIVER, &texts);
        let count = |text: &str, line: &str| text.lines().filter(|each| *each == line).count();
        let all = || format!("seed {seed}\n{}@@@@\n{result}", texts.join("@@@@\n"));
        for line in texts.iter().flat_map(|text| text.lines()).filter(|line| is_clean && line.contains("note")) {
            let [base, ours, theirs] = texts.each_ref().map(|text| count(text, line));
            assert_eq!(count(&result, line), if base == 1 { ours.min(theirs) } else { 1 }, "{line:?} in {}", all());
        }
        assert!(!is_clean || result.matches("ann-1@").count() == 1, "{}", all());
        clean += u64::from(is_clean);
    }
    assert!(clean > ROUNDS / 3, "only {clean} merges were clean");
}
