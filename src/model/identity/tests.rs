use std::sync::Arc;

use super::*;
use crate::backlog::BacklogFile;
use crate::values::ItemId;

/// A version of the backlog: the text of `TODO.md`, or `PATH:TEXT` for each of several files, set off by `|`.
fn version(text: &str) -> Vec<BacklogFile> {
    let file = |part: &str| {
        let (path, text) = part.split_once(".md:").unwrap_or(("TODO", part));
        BacklogFile::new(format!("{path}.md").as_str().into(), text.into(), &Arc::default())
    };
    text.split('|').map(file).collect()
}

fn between(old: &[BacklogFile], new: &[BacklogFile]) -> Step {
    let paths: std::collections::BTreeSet<_> = old.iter().chain(new).map(|file| &file.path).collect();
    step(&Vec::from_iter(
        paths.into_iter().map(|path| [old, new].map(|all| all.iter().find(|file| file.path == *path))),
    ))
}

fn names(files: &[BacklogFile]) -> Vec<Name> {
    files.iter().flat_map(|file| file.items().map(|item| Name::in_file(&item, file))).collect()
}

/// What the first item of the first commit is after the last. A commit that starts with `!` is a revert.
fn outcome(commits: &[&str]) -> String {
    let versions: Vec<_> = commits.iter().map(|text| version(text.trim_start_matches('!'))).collect();
    let (mut lineage, last) = (Lineage::default(), commits.len() - 1);
    for index in (1..=last).rev() {
        let step =
            Step { restores: commits[index].starts_with('!'), ..between(&versions[index - 1], &versions[index]) };
        lineage.push_older(index as i64 - last as i64, step);
    }
    let at_tip = |sought: &Sought| names(&versions[last]).into_iter().find(|name| sought.fits(name));
    match lineage.follow(&Sought::Named(names(&versions[0]).remove(0)), -(last as i64), &at_tip) {
        Followed::Listed(name) => name.id.to_string(),
        Followed::Lost(Lost { lookalike, replacements, .. }) => {
            let replacements: Vec<&str> = replacements.iter().map(|name| name.title.as_str()).collect();
            format!("lost, binds {:?}, for {replacements:?}", lookalike.map_or(String::new(), |name| name.title))
        }
        Followed::NotYet => "not yet".into(),
    }
}

#[test]
fn an_item_is_followed_through_rewording_renumbering_and_moves() {
    for (commits, now) in [
        (
            &["- [ ] Wash the van", "- [ ] Wash the big van", "- [ ] Soap\n- [ ] Wash a big van today"][..],
            "TODO/wash-a-big-van-today",
        ),
        (&["- [ ] Recieve mail", "- [ ] Receive mail"], "TODO/receive-mail"),
        (&["- [x] Recieve mail", "- [x] Receive mail"], "TODO/receive-mail"),
        (
            &[
                "- [ ] 1. Wash\n- [ ] 2. Dry",
                "- [ ] 1. Soak\n- [ ] 2. Wash\n- [ ] 3. Dry",
                "- [ ] 1. Dry\n- [ ] 7. Wash",
            ],
            "TODO/7",
        ),
        (&["- [ ] Wash\n- [ ] Dry", "- [ ] Dry|PLAN.md:- [ ] Wash", "- [ ] Dry|NEXT.md:- [ ] Wash"], "NEXT/wash"),
        (&["- [ ] AB-1 Wash\n- [ ] AB-2 Dry", "- [ ] AB-1 Soak\n- [ ] AB-2 Wash\n- [ ] AB-3 Dry"], "AB-2"),
        (&["### BL-1 — Export\n\nOrders go out as CSV.", "### BL-1 — Download\n\nOrders go out as CSV."], "BL-1"),
        (&["- [ ] Wash\n- [ ] Dry", "- [ ] Dry", "!- [ ] Wash\n- [ ] Dry"], "TODO/wash"),
    ] {
        assert_eq!(outcome(commits), now, "{commits:?}");
    }
}

#[test]
fn a_later_item_with_the_same_id_number_or_words_is_new_and_only_a_lock_binds_it() {
    assert_eq!(
        outcome(&["- [ ] Wash\n- [ ] Dry", "- [ ] Dry", "- [ ] Wash\n- [ ] Dry"]),
        r#"lost, binds "Wash", for []"#
    );
    assert_eq!(
        outcome(&["### BL-1 — Dark mode", "", "### BL-1 — Fix data loss"]),
        r#"lost, binds "Fix data loss", for []"#
    );
    assert_eq!(outcome(&["- [ ] T1 Wash", "", "- [ ] T1 Paint"]), r#"lost, binds "", for []"#);
}

#[test]
fn a_lock_binds_the_item_that_is_born_with_its_id_and_none_that_is_renumbered_into_it() {
    let commits = ["- [ ] AB-1 Wash\n- [ ] AB-2 Dry", "- [ ] AB-2 Dry", "- [ ] AB-1 Dry"];
    assert_eq!(outcome(&commits), r#"lost, binds "", for []"#);
    let commits = ["- [ ] AB-1 Wash", "", "- [ ] AB-1 Soak\n- [ ] AB-2 Dry", "- [ ] AB-1 Dry\n- [ ] AB-2 Soak"];
    assert_eq!(outcome(&commits), r#"lost, binds "Soak", for []"#);
}

#[test]
fn a_number_alone_or_a_changed_subject_is_no_certainty() {
    for (old, new) in [
        ("T1 Wash", "T1 Paint"),
        ("Test the login page", "Test the signup page"),
        ("Add login", "Add login and signup"),
        ("AB-1 Export CSV", "AB-1 Export TSV"),
    ] {
        let title = new.trim_start_matches("T1 ").trim_start_matches("AB-1 ");
        assert_eq!(
            outcome(&[&format!("- [ ] {old}"), &format!("- [ ] {new}")]),
            format!("lost, binds {title:?}, for [{title:?}]")
        );
    }
}

#[test]
fn a_split_task_is_replaced_by_what_stands_in_its_place_and_by_nothing_else() {
    let split =
        outcome(&["- [ ] Export and mail\n- [ ] Dry", "- [ ] Serializer\n- [ ] Nightly job\n- [ ] Dry\n- [ ] Paint"]);
    assert_eq!(split, r#"lost, binds "", for ["Serializer", "Nightly job"]"#);
    assert!(
        outcome(&["- [ ] Export orders", "- [ ] Export orders daily\n- [ ] Export orders weekly"]).starts_with("lost")
    );
}

#[test]
fn a_file_is_followed_to_where_its_items_went() {
    let mut lineage = Lineage::default();
    lineage.push_older(0, between(&version("- [ ] Wash|OLD.md:- [ ] Dry"), &version("PLAN.md:- [ ] Wash")));
    assert_eq!(["TODO.md", "OLD.md"].map(|file| lineage.file_now(file.into(), -1)), [Some("PLAN.md".into()), None]);
    assert_eq!(without_spare(&spare(&ItemId::new("BL-1"), |id| id.is_numbered())).as_str(), "BL-1");
}

/// The task that the lock on each task of `old` goes to.
fn followed(old: &str, new: &str) -> Vec<String> {
    let (old, new) = (version(old).remove(0), version(new).remove(0));
    let changes = compare(&[[Some(&old), Some(&new)]]);
    let now = |item: crate::backlog::Item| match changes
        .iter()
        .find(|each| each.before.as_ref().is_some_and(|was| was.at == item.at))
    {
        Some(change) => {
            change.after.as_ref().map_or("gone".into(), |after| after.entry.id.as_str()["TODO/".len()..].into())
        }
        None => item.id.as_str()["TODO/".len()..].into(),
    };
    old.items().map(now).collect()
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
        followed("- [ ] Wash\n  - Lock: ann-1@2026-04-18T16:00Z\n", "- [ ] Scrub\n  - Lock: ann-1@2026-04-18T16:00Z\n"),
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
