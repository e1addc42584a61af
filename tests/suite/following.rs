//! A lock follows its task when the task is moved, renumbered or reworded.

use crate::backlog::{NOTICE, lock};
use crate::layouts::team_for;
use crate::team::{LOCK_REF, Protocol};
use crate::world::Repo;

const FILE: &str = "TODO.md";
const NUMBERED: &str = "- [ ] 1. Wash the van\n- [ ] 2. Buy soap\n";
const RENUMBERED: &str = "- [ ] 1. Find the keys\n- [ ] 2. Wash the van\n- [ ] 3. Buy soap\n";

/// Each item with a live lock, as its title and its holder.
fn held(repo: &Repo) -> Vec<String> {
    let items = repo.backlock("status --json").ok().json()["items"].take();
    let held = |item: &serde_json::Value| {
        format!("{}: {}", item["title"].as_str().unwrap(), item["lock"]["holder"].as_str().unwrap())
    };
    items.as_array().unwrap().iter().map(held).collect()
}

#[test]
fn a_renumbered_task_keeps_its_lock_and_its_old_number_is_free() {
    for protocol in Protocol::BOTH {
        let team = team_for(protocol, FILE, NUMBERED);
        let ann = team.worker("ann");
        ann.backlock("acquire 1").ok();
        team.edit_trunk(|trunk| trunk.at("09:10").write(FILE, RENUMBERED));
        let ben = team.worker("ben");
        ben.backlock("acquire 2").exits(3).says("held by ann-1");
        ben.backlock("acquire 1").ok().says("Find the keys");
        assert_eq!(held(&ben), ["Find the keys: ben-1", "Wash the van: ann-1"]);
        // Her checkout still has the old numbers, and so has she.
        ann.at("09:20").backlock("release 1 --status done").ok();
        assert_eq!(ann.read(FILE), NUMBERED.replacen("[ ]", "[x]", 1));
        assert_eq!(
            (held(&ben), ben.shown("TODO/2")["status"].take()),
            (vec!["Find the keys: ben-1".into()], "done".into())
        );
        ann.try_commit("Finish").ok();
        ann.git("pull -q --no-rebase --no-edit origin main");
        assert_eq!(ann.read(FILE), RENUMBERED.replace("[ ] 2.", "[x] 2."));
    }
}

#[test]
fn a_reworded_or_moved_task_keeps_its_lock_and_then_its_finish() {
    for protocol in Protocol::BOTH {
        let team = team_for(protocol, FILE, "- [ ] Wash the van\n- [ ] Buy soap\n");
        let [ann, ben] = team.workers(["ann", "ben"]);
        ann.backlock("acquire wash").ok();
        team.edit_trunk(|trunk| {
            trunk.at("09:10").write(FILE, "- [ ] Buy soap\n- [ ] Outside\n  - [ ] Wash the big van\n")
        });
        for name in ["TODO/wash-the-van", "'big van'", "outside"] {
            ben.backlock(&format!("acquire {name}")).exits(3).says("held by ann-1");
        }
        ann.at("09:20").backlock("release TODO/wash-the-van --status done").ok();
        team.edit_trunk(|trunk| trunk.at("09:30").replace(FILE, "big van", "big van today"));
        ben.backlock("acquire today").exits(3).says("is done");
    }
}

#[test]
fn a_lock_whose_task_is_gone_is_shown_and_binds_no_neighbour() {
    let team = team_for(Protocol::Shared, FILE, "- [ ] 1. Export the CSV\n- [ ] 2. Export the TSV\n");
    let ann = team.member("ann");
    ann.backlock("acquire 1").ok();
    team.edit_trunk(|trunk| trunk.write(FILE, "- [ ] 1. Export the TSV\n"));
    let ben = team.member("ben");
    ben.backlock("status").ok().says("Export the CSV").warns("no item here is that one");
    ben.backlock("acquire 1").ok();
    assert_eq!(held(&ben), ["Export the CSV: ann-1", "Export the TSV: ben-1"]);
    ann.backlock("release csv").ok();
}

#[test]
fn renumbering_a_list_with_someones_lock_in_it_is_honest_work() {
    let team = team_for(Protocol::Branch, FILE, NUMBERED);
    let (ann, ben) = (team.member("ann"), team.member("ben"));
    ann.backlock("acquire 1").ok();
    ben.git("pull -q");
    let entry = format!("van\n  - Lock: {}\n", lock("ann-1", "11:00"));
    ben.at("09:30").write(FILE, RENUMBERED.replace("van\n", &entry)).write("src/app.txt", "v2\n");
    ben.try_commit("Plan").ok().never_says("warning");
    ben.try_git("push").ok().never_says("warning");
    // The acquire time came along too.
    ann.git("switch -qc rival HEAD~");
    ann.at("09:20").replace(FILE, "van\n", &entry.replace("ann-1", "cy-1")).commit("Take it");
    ann.git("pull -q --no-rebase --no-edit origin main");
    let text = ann.read(FILE);
    assert!(text.contains(&format!("2. Wash the {entry}  {NOTICE} `cy-1`")), "{text}");
}

#[test]
fn a_lock_taken_under_a_whole_heading_binds_the_item_of_that_heading() {
    let team = team_for(Protocol::Shared, "BACKLOG.md", "### 🚧 BL-1 — Wash\n\nStatus: ready\nLock: —\n");
    team.host.git("switch -q --orphan ledger");
    team.host.write("FORMAT", "backlock-ledger 1\n");
    team.host
        .write("items/%F0%9F%9A%A7%20BL-1%20%E2%80%94%20Wash", format!("Lock: {}\n", lock("ann-1", "11:00")))
        .commit("Lock");
    team.host.git(&format!("push -q --no-verify origin HEAD:{LOCK_REF}"));
    team.member("ben").backlock("acquire BL-1").exits(3).says("held by ann-1");
}

#[test]
fn a_task_that_is_given_an_id_keeps_its_lock() {
    for protocol in Protocol::BOTH {
        let team = team_for(protocol, FILE, "- [ ] Wash the van\n- [ ] Buy soap\n");
        let [ann, ben] = team.workers(["ann", "ben"]);
        ann.backlock("acquire wash").ok();
        team.edit_trunk(|trunk| trunk.at("09:10").write(FILE, "- [ ] AB-1 Wash the van\n- [ ] AB-2 Buy soap\n"));
        ben.backlock("acquire AB-1").exits(3).says("held by ann-1");
        ann.backlock("release AB-1 --status done").ok();
        ann.try_commit("Finish").ok();
        ann.git("pull -q --no-rebase --no-edit origin main");
        assert_eq!(ann.read(FILE), "- [x] AB-1 Wash the van\n- [ ] AB-2 Buy soap\n");
    }
}

#[test]
fn the_lock_of_a_deleted_task_does_not_displace_the_record_of_the_next_with_its_id() {
    let team = team_for(Protocol::Shared, FILE, "- [ ] AB-1 Wash the van\n- [ ] AB-2 Buy soap\n");
    let [ann, ben] = team.workers(["ann", "ben"]);
    ann.backlock("acquire AB-1").ok();
    team.edit_trunk(|trunk| trunk.at("09:10").write(FILE, "- [ ] AB-2 Buy soap\n"));
    team.edit_trunk(|trunk| trunk.at("09:20").write(FILE, "- [ ] AB-2 Buy soap\n- [ ] AB-3 Paint the shed\n"));
    ben.backlock("set AB-3 --status done").ok();
    team.edit_trunk(|trunk| trunk.at("09:30").write(FILE, "- [ ] AB-2 Buy soap\n- [ ] AB-1 Paint the shed\n"));
    assert_eq!((ben.shown("AB-1")["status"].take(), ben.holder_of("AB-1")), ("done".into(), "nobody".into()));
    assert_eq!(ben.backlock("status --json").rows("questions", &["kind"]), ["orphan"]);
}

#[test]
fn a_holder_may_type_the_old_number_after_merging_the_new_ones() {
    for protocol in Protocol::BOTH {
        let team = team_for(protocol, FILE, NUMBERED);
        let ann = team.worker("ann");
        ann.backlock("acquire 1").ok();
        team.edit_trunk(|trunk| trunk.at("09:10").write(FILE, RENUMBERED));
        ann.git("pull -q --no-rebase --no-edit origin main");
        ann.at("09:20").write("van.txt", "washed\n").try_commit("Wash").ok();
        assert_eq!(ann.backlock("done 1 --json").rows("items", &["title"]), ["Wash the van"]);
    }
}
