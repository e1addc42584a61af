//! Knowing a task again, and finding one by a user's words.

use super::*;
use crate::backlog::lookup::{Candidate, matching};

/// What became of each task of `old`.
fn followed(old: &str, new: &str) -> Vec<String> {
    let [old, new] =
        [old, new].map(|text| BacklogFile::new("TODO.md".into(), text.into(), &FORMAT).names().collect::<Vec<_>>());
    successors(&old, &new)
        .into_iter()
        .map(|index| index.map_or("gone".into(), |index| new[index].id.as_str()["TODO/".len()..].into()))
        .collect()
}

#[test]
fn a_task_is_known_again_when_it_is_moved_renumbered_or_reworded() {
    assert_eq!(
        followed("- [ ] 1. Wash\n- [ ] 2. Dry\n", "- [ ] 1. Soak\n- [ ] 2. Wash\n  - [ ] 2.1 Dry\n"),
        ["2", "2.1"]
    );
    assert_eq!(
        followed("- [ ] Wash the van\n- [ ] Buy soap\n", "- [ ] Buy more soap\n- [ ] Clean the van\n"),
        ["gone", "buy-more-soap"]
    );
    assert_eq!(followed("- [ ] Wash the van\n", "- [ ] Clean the van\n"), ["clean-the-van"]);
    assert_eq!(followed("- [ ] T1 Wash the van\n", "- [ ] T1 Something else\n"), ["T1"]);
    assert_eq!(
        followed(&format!("- [ ] Wash\n  - Lock: {LOCK}\n"), &format!("- [ ] Scrub\n  - Lock: {LOCK}\n")),
        ["scrub"]
    );
}

#[test]
fn a_task_is_not_taken_for_one_that_was_beside_it() {
    assert_eq!(
        followed("- [ ] 1. Export the CSV\n- [ ] 2. Export the TSV\n", "- [ ] 1. Export the TSV\n"),
        ["gone", "1"]
    );
    assert_eq!(followed("- [ ] Wash the van\n", "- [ ] Paint the shed\n"), ["gone"]);
    let twins = |first: u8| {
        format!("- [ ] {first}. A\n- [ ] {}. Test\n- [ ] {}. B\n- [ ] {}. Test\n", first + 1, first + 2, first + 3)
    };
    assert_eq!(followed(&twins(1), &twins(3)), ["3", "4", "5", "6"]);
}

#[test]
fn tasks_with_the_same_words_are_known_by_what_they_stand_under() {
    let (one, both) = ("## B\n- [ ] Test\n", "## A\n- [ ] Test\n## B\n- [ ] Test\n");
    assert_eq!((followed(one, both), followed(both, one)), (vec!["b/test".into()], vec!["gone".into(), "test".into()]));
}

#[test]
fn words_name_the_items_that_they_fit_most_closely() {
    let items = [
        ("BL-0428", "Port T002"),
        ("001-export/T002", "CSV writer"),
        ("002-import/T002", "CSV reader"),
        ("TODO/buy-soap", "Buy soap"),
        ("TODO/buy-soap-flakes", "Buy `soap` flakes"),
    ];
    let ids = items.map(|(id, _)| ItemId::new(id));
    let candidates: Vec<Candidate> = ids.iter().zip(items).map(|(id, (_, title))| Candidate { id, title }).collect();
    for (typed, found) in [
        ("428", &[0][..]),
        ("t2", &[1, 2]),
        ("002/T002", &[2]),
        ("csv", &[1, 2]),
        ("CSV read", &[2]),
        ("buy soap", &[3]),
        ("soap flakes", &[4]),
        ("T003", &[]),
        ("BL-9", &[]),
    ] {
        assert_eq!(matching(&ItemId::new(typed), &candidates), found, "{typed}");
    }
}
