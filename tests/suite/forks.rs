//! Locks live on the remote that the team shares, however a clone's remotes are set up.

use crate::team::{CODE, ONE, Protocol, SETTINGS, Team, teams_with};
use crate::world::Repo;

/// Commands that bring a fork in, and the remote that is the team's afterwards.
const SET_UPS: [(&[&str], &str); 4] = [
    (&["remote set-url --push origin ../fork.git"], "origin"),
    (&["remote set-url origin ../remote.git", "config url.../fork.git.pushInsteadOf ../remote.git"], "origin"),
    (&["remote rename origin upstream", "remote add -f origin ../fork.git"], "upstream"),
    (&["remote add upstream ../fork.git"], "origin"),
];

fn with_fork(team: &Team, commands: &[&str]) -> (Repo, Repo) {
    let (fork, ben) = (team.remote.clone_with("fork.git", "--bare"), team.worker("ben"));
    commands.iter().for_each(|command| drop(ben.git(command)));
    (fork, ben)
}

#[test]
fn nothing_is_granted_until_the_clone_names_the_teams_remote() {
    for (commands, teams_remote) in SET_UPS {
        // The tracked setting is the same in a fork, so it settles nothing.
        for team in teams_with(&[(SETTINGS, "remote = \"origin\"\n")]) {
            let (ann, (fork, ben)) = (team.worker("ann"), with_fork(&team, commands));
            let before = (fork.git("for-each-ref"), team.published());
            let setting = format!("config backlock.remote {teams_remote}");
            for command in ["acquire BL-1", "next --acquire", "claim src", "heartbeat --once"] {
                ben.backlock(command).exits(2).warns("remote.git").warns("fork.git").warns(&setting);
            }
            ben.backlock("status").ok().warns(&setting);
            assert_eq!((fork.git("for-each-ref"), team.published()), before);

            ben.git(&setting);
            for command in ["acquire BL-1", "refresh --ttl 3h", "claim src", "heartbeat --once", "doctor"] {
                ben.backlock(command).ok();
            }
            ann.backlock("acquire BL-1").exits(3).says("ben-1");
            assert_eq!(ann.claims_shown(), ["ben-1 src"]);
            assert_eq!(fork.git("for-each-ref"), before.0);
        }
    }
}

#[test]
fn doctor_promises_nothing_and_the_hooks_let_work_through() {
    for (commands, _) in SET_UPS {
        let (_, ben) = with_fork(&Protocol::Shared.team(), commands);
        ben.backlock("doctor").exits(1).says("backlock.remote").never_says("exclusive");
        assert_eq!(ben.backlock("doctor --json").json()["guarantee"], "none");
        ben.write(CODE, "v2\n").note(ONE, "A remark.").try_commit("Work").ok();
        ben.git("push -q origin ben");
    }
}

#[test]
fn two_urls_for_one_repository_are_no_doubt() {
    let team = Protocol::Shared.team();
    let (_, ben) = with_fork(&team, &["remote add upstream ../remote"]);
    let file_url = format!("file://{}", team.remote.root.display());
    for url in ["../remote.git/", "../remote", "../ben/../remote.git", &file_url] {
        ben.cmd("git remote set-url --push origin").arg(url).run().ok();
        ben.backlock("acquire BL-1").ok();
        ben.backlock("release BL-1").ok();
    }
    // Nor is a second push URL, as for a backup.
    ben.git("remote set-url --add --push origin ../fork.git");
    ben.backlock("acquire BL-1").ok();
    assert_eq!(team.worker("ann").holder_of(ONE), "ben-1");
}

#[test]
fn the_refusal_shows_no_password() {
    let team = Protocol::Shared.team();
    let (_, ben) = with_fork(&team, &["remote set-url --push origin https://ben:secret@example.invalid/ben/shop.git"]);
    ben.backlock("doctor").exits(1).says("example.invalid/ben/shop").never_says("secret");
}
