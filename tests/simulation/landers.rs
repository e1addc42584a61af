//! Landers that are killed, lose their turn and race, while good and bad work is handed in.

use crate::backlog::{FILE, backlog};
use crate::outcome::{Cmd, race};
use crate::tally::Tally;
use crate::team::{Protocol, SETTINGS, Team};
use crate::world::{Repo, time};

const FAULTS: [&str; 5] = ["killed in the test", "killed after the push", "turn lost", "race", "trunk moved"];

/// `meanwhile` runs once, during the first test. The test notes each tree that passes.
fn land(lander: &Repo, options: &str, meanwhile: &str) -> Cmd {
    let test = "! grep -qs bad part-* && git write-tree >>../passed";
    let script = format!("echo $$ >../pid; exec backlock land {options} --test \"$0\"");
    let once = format!("if rmdir ../armed 2>/dev/null; then ({meanwhile}); fi; {test}");
    lander.cmd("sh -c").arg(script).arg(once).env("TEST", test)
}

/// With `skips_test`, the last lander pushes what no test has seen.
pub fn play(seed: u64, steps: u64, skips_test: bool, tally: &mut Tally) {
    println!("landers: SIMULATION_SEED={seed} SIMULATION_STEPS={steps}");
    let (mut rng, rounds) = (fastrand::Rng::with_seed(seed), steps.div_ceil(2) as usize);
    let team = Protocol::Shared.team_with(&[(FILE, &backlog(2 * rounds + 1)), (SETTINGS, "write-back = \"sync\"\n")]);
    team.remote.git("config core.logAllRefUpdates true");
    team.remote.script(
        "hooks/post-receive",
        "grep -q heads/main && rmdir ../fatal 2>/dev/null && kill -9 $(cat ../pid); true",
    );
    let names = ["ann", "ben", "cy"];
    let (clones, mut is_good, mut faults) = (names.map(|name| team.member(name)), Vec::new(), Vec::new());
    clones[0].write("../passed", "");
    // Each round starts once any lease of the last has run out.
    let clock = |round: usize, later: usize| format!("{}:{:02}", 10 + round / 10, round % 10 * 6 + later);
    for round in 0..rounds {
        team.world.at(&clock(round, 0));
        for _ in 0..2 {
            is_good.push(rng.usize(..5) > 0);
            hand_in(&clones[rng.usize(..3)], is_good.len(), is_good[is_good.len() - 1]);
        }
        if faults.is_empty() {
            faults = FAULTS.to_vec();
            rng.shuffle(&mut faults);
        }
        let (fault, one) = (faults.pop().unwrap(), rng.usize(..3));
        let (other, options) = ((one + 1) % 3, if rng.bool() { "--squash" } else { "" });
        println!("{} lands {options}: {fault}", names[one]);
        tally.count(fault);
        let trigger = team.world.folder(if fault == "killed after the push" { "fatal" } else { "armed" }).root;
        let meanwhile = match fault {
            "killed in the test" => "kill -9 $(cat ../pid)".to_owned(),
            "turn lost" => {
                format!(
                    "cd ../{} && BACKLOCK_NOW={} backlock land --test \"$TEST\"",
                    names[other],
                    time(&clock(round, 3))
                )
            }
            "trunk moved" => format!(
                "cd '{}' && git pull -q origin main && git commit -qm Other --allow-empty && git push -q --no-verify origin main",
                team.host.root.display()
            ),
            _ => "true".to_owned(),
        };
        let rival = (fault == "race").then(|| land(&clones[other], "", "true"));
        for ran in race(rival.into_iter().chain([land(&clones[one], options, &meanwhile)])) {
            assert!(fault.starts_with("killed") || matches!(ran.code, Some(0 | 1)), "{ran:?}");
        }
        std::fs::remove_dir(trigger).ok();
        check(&team, &clones[other], &is_good);
    }
    team.world.at(&clock(rounds, 0));
    if skips_test {
        is_good.push(false);
        hand_in(&clones[0], is_good.len(), false);
        clones[0].backlock("land --test true").ok();
        check(&team, &clones[1], &is_good);
    }
    land(&clones[0], "", "true").run().exits(is_good.contains(&false).into());
    assert_eq!(check(&team, &clones[1], &is_good), is_good, "good work is left");
}

fn hand_in(clone: &Repo, number: usize, is_good: bool) {
    clone.backlock(&format!("acquire BL-{number}")).ok();
    clone.git(&format!("switch -qc work-{number} --no-track origin/main"));
    clone
        .write(&format!("part-{number}"), format!("{} {number}\n", if is_good { "good" } else { "bad" }))
        .commit("Work");
    clone.git("push -q origin HEAD");
    clone.backlock(&format!("done BL-{number}")).ok();
}

/// Says of each item whether it has landed.
fn check(team: &Team, onlooker: &Repo, is_good: &[bool]) -> Vec<bool> {
    let passed = onlooker.read("../passed");
    for tip in team.remote.git("log -g --format=%T%s main").lines().filter(|tip| !tip.ends_with("Other")) {
        assert!(passed.contains(&tip[..40]), "an untested tip was pushed: {tip}");
    }
    let (subjects, files) = (team.remote.git("log --format=%s main"), team.remote.git("ls-tree --name-only main"));
    let statuses = onlooker.backlock("status --all --json").rows("items", &["status"]);
    let has_landed = |number: usize| {
        let landings = subjects.lines().filter(|line| line.starts_with(&format!("Land BL-{number:04}:"))).count();
        let is_there = files.lines().any(|file| file == format!("part-{number}"));
        let expected = if is_there { (1, "done") } else { (0, "under-review") };
        assert_eq!((landings, statuses[number - 1].as_str()), expected, "BL-{number}");
        is_there
    };
    (1..=is_good.len()).map(has_landed).collect()
}
