//! `run --next --land` on four machines at once, with an agent and a test that only wait.

use std::time::Instant;

use crate::report;
use crate::world::{Place, attempt};

const ITEMS: usize = 100;
const CLONES: usize = 4;
const JOBS: usize = 4;
const AGENT_SECONDS: usize = 5;
const TEST_SECONDS: usize = 3;

/// A bad item breaks the test on its first try. Items are in `depth` layers, each of which depends on the one before.
struct Plan {
    name: &'static str,
    depth: usize,
    bad_every: Option<usize>,
}

pub fn hundred_items(scratch: &Place) {
    for (number, plan) in [
        Plan { name: "100 independent items", depth: 1, bad_every: None },
        Plan { name: "one bad item in twenty", depth: 1, bad_every: Some(20) },
        Plan { name: "ten layers of ten", depth: 10, bad_every: None },
    ]
    .iter()
    .enumerate()
    {
        run(scratch, &format!("plan-{number}"), plan);
    }
}

fn run(scratch: &Place, folder: &str, plan: &Plan) {
    let (world, width) = (scratch.join(folder), ITEMS / plan.depth);
    let item = |number: usize| {
        let deps = if number > width { format!("BL-{:04}", number - width) } else { "—".into() };
        let kind = if plan.bad_every.is_some_and(|every| number.is_multiple_of(every)) { "Bad" } else { "Good" };
        format!("### BL-{number:04} — {kind} item {number}\n\n**Status:** ready\n**Deps:** {deps}\n**Lock:** —\n\n")
    };
    world.write("founder/BACKLOG.md", &(1..=ITEMS).map(item).collect::<String>());
    let founder = world.init("founder", "");
    founder.run("backlock init");
    founder.git("add -A");
    founder.git("commit -qm Plan");
    let remote = world.clone_of(&founder, "remote.git", "--bare");
    // Each push, whatever it moves, adds a line.
    remote.write("hooks/post-receive", "#!/bin/sh\necho >>../pushes\n");
    remote.run("chmod +x hooks/post-receive");
    let clones =
        Vec::from_iter((1..=CLONES).map(|each| world.clone_of(&remote, &format!("clone-{each}"), "").installed()));

    let agent = format!(
        "sleep {AGENT_SECONDS}; if [ ! -e $BACKLOCK_ITEM ] && head -n 1 $BACKLOCK_BRIEF | grep -q Bad; \
         then echo bad; else echo good; fi >../$BACKLOCK_ITEM && mv ../$BACKLOCK_ITEM . && git add -A && git commit -qm Work"
    );
    let test = format!("echo >>../tests; sleep {TEST_SECONDS}; ! grep -qs bad BL-*");
    let line = format!("backlock run --next --land --jobs {JOBS} --test '{test}' -- sh -c '{agent}'");
    let start = Instant::now();
    std::thread::scope(|threads| {
        for clone in &clones {
            threads.spawn(|| {
                let (output, _) =
                    attempt(clone.command(&line).env_remove("BACKLOCK_NOW").env_remove("BACKLOCK_HOLDER"));
                assert!(output.status.success(), "{output:?}");
            });
        }
    });
    let seconds = start.elapsed().as_secs_f64();
    assert_eq!(remote.git("grep -l good main -- BL-*").lines().count(), ITEMS);

    // At best each wave of tries costs one test, and each bad item one more. Only a layer's last test is waited for.
    let bad = plan.bad_every.map_or(0, |every| ITEMS / every);
    let waves = plan.depth * (width + bad).div_ceil(CLONES * JOBS);
    let ideal = waves * AGENT_SECONDS + plan.depth * TEST_SECONDS;
    let lines = |file: &str| world.read(file).lines().count() as f64;
    match plan {
        Plan { depth: 1, bad_every: None, .. } => report::amount(plan.name, seconds, 75.0, " s"),
        _ => report::beside(plan.name, seconds, " s", &format!("ideal {ideal} s")),
    }
    report::beside("  test runs", lines("tests"), "", &format!("ideal {}", waves + bad));
    report::beside("  pushes a minute", lines("pushes") * 60.0 / seconds, "", "GitHub advises at most 6");
}
