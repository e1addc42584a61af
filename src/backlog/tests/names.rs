//! Finding a task by a user's words.

use super::*;
use crate::backlog::lookup::{Candidate, matching};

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
