//! The manual's recipe for taking a lock with git alone, run as it is printed.

use crate::backlog::{FILE, backlog};
use crate::outcome::Outcome;
use crate::world::{Repo, World};

/// The page's shell blocks, with `between` run after the look and before the write.
fn follow_recipe(repo: &Repo, between: &str) -> Outcome {
    let page = include_str!("../../docs/reference/ledger.md").replace("\r\n", "\n");
    let blocks: Vec<&str> = page.split("```sh\n").skip(1).filter_map(|rest| rest.split("```").next()).collect();
    assert_eq!(blocks.len(), 2);
    repo.cmd("sh -c").arg(format!("{}\n{between}\n{}", blocks[0], blocks[1])).run()
}

fn team(world: &World) -> (Repo, Repo) {
    let ann = world.repo("ann", &[(FILE, &backlog(2)), (".backlock.toml", "protocol = \"shared-ref\"\n")]).by("ann-1");
    let cy = ann.publish().clone_to("cy").by("cy-desk");
    ann.at("14:00");
    (ann, cy)
}

#[test]
fn a_lock_that_starts_the_ledger_binds_backlock() {
    let (ann, cy) = team(&World::new());
    follow_recipe(&cy, "").ok();
    ann.backlock("acquire BL-2").exits(3).says("cy-desk");
    assert_eq!(cy.git("status --porcelain"), "");
    cy.backlock("release BL-2").ok();
    ann.backlock("acquire BL-2").ok();
}

#[test]
fn the_recipe_shows_a_record_and_keeps_the_rest_of_the_ledger() {
    let (ann, cy) = team(&World::new());
    ann.backlock("acquire BL-1 BL-2").ok();
    ann.backlock("release BL-2 --status blocked").ok();
    follow_recipe(&cy, "").ok().says("Status: blocked");
    let items = ann.backlock("status --json").ok().json()["items"].clone();
    assert_eq!(
        [&items[0]["lock"]["holder"], &items[1]["lock"]["holder"], &items[1]["status"]],
        ["ann-1", "cy-desk", "blocked"]
    );
}

#[test]
fn the_recipe_loses_to_a_writer_that_came_between() {
    let (ann, cy) = team(&World::new());
    follow_recipe(&cy, "(cd ../ann && backlock --holder ann-1 acquire BL-2)").fails();
    assert_eq!(ann.backlock("status --json").ok().json()["items"][0]["lock"]["holder"], "ann-1");
}
