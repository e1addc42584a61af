//! Which item `next` offers.

use crate::backlog::{ARCHIVE, FILE, backlog, item, with_fields, with_item};
use crate::team::{ONE, Protocol, THREE, TWO, teams, teams_with};

/// A backlog with one item for each list of fields.
fn items(fields: &[&[(&str, &str)]]) -> String {
    let numbered = fields.iter().zip(1..);
    numbered.fold(backlog(fields.len()), |text, (fields, n)| with_fields(&text, &format!("BL-{n:04}"), fields))
}

#[test]
fn by_priority_then_smaller_effort_then_id() {
    let text = items(&[
        &[("Priority", "—")],
        &[("Priority", "P1"), ("Effort", "XL")],
        &[("Priority", "P1"), ("Effort", "L")],
        &[("Priority", "P1"), ("Effort", "XS")],
        &[("Priority", "P0"), ("Effort", "XL")],
        &[("Priority", "P3"), ("Effort", "XS")],
    ]);
    let text = with_item(&with_item(&text, "BL-10000", "Later"), "BL-9999", "Earlier");
    for team in teams_with(&[(FILE, &text)]) {
        let ann = team.worker("ann");
        let order = [(); 8].map(|()| ann.backlock("next --acquire --json").item_id());
        assert_eq!(order, ["BL-0005", "BL-0004", THREE, TWO, "BL-9999", "BL-10000", "BL-0006", ONE]);
        assert_eq!(ann.offered(), "nothing");
    }
}

#[test]
fn looking_takes_nothing() {
    for team in teams() {
        let ann = team.worker("ann");
        let before = (ann.checkout_state(), team.published());
        assert_eq!([ann.offered(), ann.offered()], [ONE, ONE]);
        assert_eq!((ann.checkout_state(), team.published()), before);
    }
}

#[test]
fn only_ready_items_are_offered() {
    let statuses = ["backlog", "todo", "under-review", "to-be-tested", "done", "blocked", "rejected", "parked"];
    let fields = statuses.map(|status| [("Status", status)]);
    let text = items(&fields.each_ref().map(|fields| &fields[..]));
    assert_eq!(Protocol::Branch.team_with(&[(FILE, &text)]).member("ann").offered(), "nothing");
}

#[test]
fn an_item_that_needs_clarification_is_passed_over() {
    let team = Protocol::Shared.team();
    let ann = team.worker("ann");
    team.edit_trunk(|trunk| {
        trunk.note(ONE, "> **Needs clarification** — which orchard?").note(TWO, "```\n> **Needs clarification**\n```")
    });
    assert_eq!(ann.offered(), TWO);
}

#[test]
fn a_dependency_is_met_where_its_work_is() {
    let text = items(&[&[("Deps", "bl-2, BL-0009")], &[], &[("Deps", "BL-0404")]]);
    let archived = with_fields(&item("BL-0009", "Old"), "BL-0009", &[("Status", "done")]);
    for team in teams_with(&[(FILE, &text), (ARCHIVE, &archived)]) {
        let [ann, ben] = team.workers(["ann", "ben"]);
        assert_eq!(ann.backlock("next --acquire --json").item_id(), TWO);
        ann.backlock("release BL-2 --status done").ok();
        ann.commit("Finish");
        ann.git("push -q origin ann");
        assert_eq!([ann.offered(), ben.offered()], [ONE, "nothing"]);
        team.squash("ann");
        assert_eq!(ben.offered(), ONE);
    }
}

#[test]
fn with_nothing_to_offer_it_says_why() {
    let team = Protocol::Shared.team_with(&[(FILE, &items(&[&[], &[("Deps", ONE)], &[]]))]);
    team.edit_trunk(|trunk| trunk.note(THREE, "> **Needs clarification**"));
    team.worker("ann").backlock("acquire BL-1").ok();
    team.worker("ben").backlock("next").exits(3).warns("Deps").warns("clarification");
}

#[test]
fn a_stale_checkout_is_offered_what_the_trunk_has_now() {
    for team in teams() {
        let ann = team.worker("ann");
        team.edit_trunk(|trunk| trunk.set(THREE, &[("Priority", "P0")]));
        assert_eq!(ann.offered(), THREE);
        team.edit_trunk(|trunk| trunk.free(THREE, "blocked").free(ONE, "done").move_item(ONE, ARCHIVE));
        assert_eq!(ann.offered(), TWO);
    }
}

#[test]
fn an_item_that_the_trunk_has_deleted_is_not_offered() {
    for team in teams() {
        let ann = team.worker("ann");
        team.edit_trunk(|trunk| trunk.write(FILE, crate::backlog::without_item(&trunk.backlog(), ONE)));
        assert_eq!(ann.offered(), TWO);
    }
}

#[test]
fn filters_narrow_the_choice() {
    let text = items(&[&[], &[("Effort", "XL")], &[("Effort", "XL"), ("Status", "backlog")]]);
    let other = item("BL-0009", "Elsewhere");
    let ann = Protocol::Shared.team_with(&[(FILE, &text), ("web/BACKLOG.md", &other)]).worker("ann");
    for (filter, id) in [
        ("--skip bl-1 BL-9", TWO),
        ("--where effort=xl", TWO),
        ("--where Effort=XL --status backlog", THREE),
        ("--file web", "BL-0009"),
        ("--file 'w*/*.md' --acquire", "BL-0009"),
    ] {
        assert_eq!(ann.backlock(&format!("next {filter} --json")).item_id(), id, "{filter}");
    }
    ann.backlock("next --where Colour=green").exits(3).warns("4 left out by the filters");
    for bad in ["--skip BL-404", "--where Effort", "--where Status=ready", "--status done", "--file ../.."] {
        ann.backlock(&format!("next {bad}")).exits(2);
    }
}

#[test]
fn what_you_gave_up_goes_behind_the_others_for_you_alone() {
    for team in teams() {
        let [ann, ben] = team.workers(["ann", "ben"]);
        let give_up = |who: &crate::world::Repo, id: &str| {
            who.backlock(&format!("acquire {id}")).ok();
            who.backlock(&format!("release {id}")).ok();
        };
        give_up(ann.at("09:10"), ONE);
        assert_eq!([ann.offered(), ben.offered()], [TWO, ONE]);
        give_up(ben.at("09:20"), ONE);
        assert_eq!([ann.offered(), ben.offered()], [TWO, TWO]);
        give_up(ann.at("09:30"), THREE);
        give_up(ann.at("09:40"), TWO);
        assert_eq!(ann.offered(), ONE);
        give_up(ann.at("09:50"), ONE);
        assert_eq!(ann.offered(), THREE);
    }
}

#[test]
fn work_to_verify_is_never_your_own_even_after_another_has_looked_at_it() {
    for team in teams() {
        let [ann, ben] = team.workers(["ann", "ben"]);
        ann.backlock("acquire BL-2").ok();
        ann.at("09:10").backlock("release BL-2 --status to-be-tested").ok();
        ann.backlock("next --status to-be-tested").exits(3).warns("your own");
        assert_eq!(ben.at("09:20").backlock("next --status to-be-tested --acquire --json").item_id(), TWO);
        ben.at("09:30").backlock("release BL-2").ok();
        ann.backlock("next --status to-be-tested").exits(3).warns("your own");
        assert_eq!(ben.backlock("next --status to-be-tested --json").item_id(), TWO);
    }
}

#[test]
fn a_status_may_be_asked_for_in_the_files_own_word() {
    let table = "| ID | Title | Status |\n|---|---|---|\n| F-1 | Wash | Done |\n| F-2 | Dry | To Do |\n";
    let ann = Protocol::Shared.team_with(&[(FILE, table)]).member("ann");
    assert_eq!(ann.backlock("next --status 'To Do' --json").item_id(), "F-2");
}
