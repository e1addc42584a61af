//! `claim` and `unclaim`.

use crate::team::Protocol::{Branch, Shared};
use crate::team::{CODE, LOCK_REF, SETTINGS, clock, teams};
use crate::world::World;

#[test]
fn a_claim_lives_in_the_ledger_and_stops_no_write() {
    for team in teams() {
        let [ann, ben] = team.workers(["ann", "ben"]);
        let state = || (ann.checkout_state(), ann.path(CODE).metadata().unwrap().permissions());
        let before = state();
        ann.backlock("claim src").ok();
        assert_eq!(state(), before);
        assert!(team.remote.git(&format!("grep ann-1 {LOCK_REF}")).contains("src"));
        assert_eq!(ben.claims_shown(), ["ann-1 src"]);
        ben.write(CODE, "v2\n").try_commit("Write anyway").ok();
    }
}

#[test]
fn a_request_is_refused_whole_with_holder_intent_expiry_and_an_example() {
    let team = Branch.team();
    let [ann, ben] = team.workers(["ann", "ben"]);
    ann.backlock("claim 'src/*/mod.rs' --intent 'split the parser'").ok();
    let request = "claim docs 'src/api/*'";
    ben.backlock(request).exits(3).warns("ann-1").warns("split the parser").warns("09:30").warns("src/api/mod.rs");
    let error = ben.backlock(&format!("{request} --json")).exits(3).json()["error"].take();
    assert_eq!((&error["holder"], clock(&error["expires"])), (&"ann-1".into(), "09:30".into()));
    assert_eq!(ben.claims_shown(), ["ann-1 src/*/mod.rs"]);
}

#[test]
fn overlap_is_the_same_from_either_side() {
    let ann = Branch.project(&World::new(), "", &[("Makefile", "all:\n"), ("lib.d/a.ts", "")]).by("ann-1");
    ann.git("config core.ignoreCase false");
    let ben = ann.by("ben-1");
    for (left, right, overlap) in [
        ("src/?.ts", "src/é.ts", true),
        ("src/?.ts", "src/ab.ts", false),
        ("a?b", "a/b", false),
        ("app/[id]/*", "app/i/x", false),
        ("src/{a,b}.ts", "src/a.ts", false),
        ("src/**/b.ts", "src/b.ts", true),
        ("src/a**", "src/ab/c.ts", false),
        ("src/api", "src/apiary", false),
        ("src/api", "**/*.ts", true),
        ("Makefile", "**/*.ts", false),
        ("NEW.md", "**/*.ts", false),
        ("lib.d", "**/*.ts", true),
        ("NEW.md", "NEW.md/below", true),
        ("src/a*", "src/api/x.ts", false),
        (r".\src\\api\", "./src//api/x.ts", true),
        ("Src", "src", false),
    ] {
        for (first, second) in [(left, right), (right, left)] {
            ann.cmd("backlock claim").arg(first).run().ok();
            ben.cmd("backlock claim").arg(second).run().exits(if overlap { 3 } else { 0 });
            ann.backlock("unclaim --all").ok();
            ben.backlock("unclaim --all").ok();
        }
    }
}

#[test]
fn patterns_are_relative_to_the_current_folder_and_stay_inside() {
    let ann = Branch.alone().by("ann-1");
    let inside = ann.cd("src");
    inside.backlock("claim '*.ts' ../docs/").ok();
    for outside in ["../..", "a/../../../x", "/outside", "''"] {
        inside.backlock(&format!("claim fine {outside}")).exits(2);
    }
    assert_eq!(ann.claims_shown(), ["ann-1 docs", "ann-1 src/*.ts"]);
    inside.backlock("unclaim './*.ts'").ok();
    assert_eq!(ann.claims_shown(), ["ann-1 docs"]);
}

#[test]
fn your_own_claims_never_clash_and_unclaim_drops_only_yours() {
    let team = Shared.team();
    let [ann, ben] = team.workers(["ann", "ben"]);
    ann.backlock("unclaim --all").ok();
    ann.backlock("claim src 'src/**'").ok();
    ann.backlock("claim src src/app.txt").ok();
    ben.backlock("claim docs").ok();
    ben.backlock("unclaim src").exits(3).says("ann-1");
    ann.backlock("unclaim 'src/**'").ok();
    assert_eq!(ben.claims_shown(), ["ann-1 src", "ann-1 src/app.txt", "ben-1 docs"]);
    ann.backlock("unclaim --all").ok();
    assert_eq!(ben.claims_shown(), ["ben-1 docs"]);
}

#[test]
fn a_claim_expires_unless_it_is_refreshed() {
    for team in teams() {
        let [ann, ben] = team.workers(["ann", "ben"]);
        ann.backlock("claim src").ok();
        ann.at("09:20").backlock("refresh").ok();
        ben.at("09:49").backlock("claim src").exits(3);
        ben.at("09:51").backlock("sweep").says("src");
        ben.backlock("claim src/app.txt").ok();
        ann.backlock("refresh").exits(3).says("ben-1");
        assert_eq!(ann.claims_shown(), ["ben-1 src/app.txt"]);
    }
}

#[test]
fn the_ttl_comes_from_the_flag_or_the_settings() {
    let ann = Branch.project(&World::new(), "", &[(SETTINGS, "[claims]\nttl = \"10m\"\n")]);
    ann.backlock("claim docs").ok();
    ann.backlock("claim src --ttl 3h").ok();
    ann.backlock("claim lib --ttl 25h").exits(2);
    let claims = ann.backlock("status --json").ok().json()["claims"].take();
    assert_eq!(
        claims.as_array().unwrap().iter().map(|claim| clock(&claim["expires"])).collect::<Vec<_>>(),
        ["09:10", "12:00"]
    );
}

#[test]
fn a_wait_ends_with_the_claim_or_with_one_refusal() {
    let team = Branch.team();
    let [ann, ben] = team.workers(["ann", "ben"]);
    ann.backlock("claim src").ok();
    ben.backlock("claim src --wait 1s").exits(3).says("ann-1");
    let mut waiting = ben.cmd("backlock claim src --wait 2m").start();
    waiting.until_progress();
    ann.backlock("unclaim src").ok();
    waiting.finish().ok();
    assert_eq!(ann.logged(""), ["claim ann-1", "unclaim ann-1", "claim ben-1"]);
}

#[test]
fn an_intent_cannot_forge_a_claim() {
    let ann = Branch.alone().by("ann-1");
    ann.cmd("backlock claim src --intent").arg("x\ty\tz\ndocs\teve-1@2026-05-04T12:00Z").run().ok();
    assert_eq!(ann.claims_shown(), ["ann-1 src"]);
}

#[test]
fn the_limits_are_exact() {
    let ann = Branch.alone().by("ann-1");
    let patterns = |count: usize| (0..count).map(|n| format!(" f{n}.txt")).collect::<String>();
    ann.backlock(&format!("claim {}", "a".repeat(1025))).exits(2).warns("1,024");
    ann.backlock(&format!("claim {}", patterns(1001))).exits(2).warns("1,000");
    assert_eq!(ann.claims_shown().len(), 0);
    ann.backlock(&format!("claim {} {}", "a".repeat(1024), patterns(999))).ok();
    assert_eq!(ann.claims_shown().len(), 1000);
}

#[test]
fn paths_that_differ_only_in_case_overlap_where_git_ignores_case() {
    let team = Branch.team();
    let [ann, ben, lead] = team.workers(["ann", "ben", "lead"]);
    ann.backlock("claim SRC docs/Été.md").ok();
    ben.git("config core.ignoreCase false");
    ben.backlock("claim src").ok();
    ben.backlock("unclaim src").ok();
    ben.git("config core.ignoreCase true");
    for pattern in ["src", "'Src/*.TXT'", "'docs/é?É.*'"] {
        ben.backlock(&format!("claim {pattern}")).exits(3).says("ann-1");
    }
    ben.backlock("claim srcs").ok();
    ben.write(CODE, "v2\n").backlock("status").ok().says("inside ann-1's claim on SRC");
    ben.try_commit("Write anyway").ok().warns("ann-1's claim on SRC");
    lead.git("config core.ignoreCase true");
    lead.backlock(&format!("override {CODE} --reason stuck --yes")).ok().says("SRC");
}
