//! Lock commits follow the clone's signing settings.
#![cfg(unix)]

use crate::team::{LOCK_REF, Team, teams};
use crate::world::Repo;

/// Answers as gpg does, and notes each use.
const SIGNER: &str = r"cat >/dev/null; echo >>.git/signed
printf '\n[GNUPG:] SIG_CREATED D\n' >&2
printf '%s\n' '-----BEGIN PGP SIGNATURE-----' '' 'by ann' '-----END PGP SIGNATURE-----'";

fn signing_worker(team: &Team, signer: &str) -> Repo {
    let ann = team.worker("ann");
    ann.script(".git/signer", signer).git("config commit.gpgSign true");
    ann.cmd("git config gpg.program").arg(ann.path(".git/signer")).run().ok();
    ann
}

#[test]
fn locks_and_claims_are_signed_and_heartbeats_are_not() {
    for team in teams() {
        let ann = signing_worker(&team, SIGNER);
        // An agent may have a key and no name.
        ann.git("config --global --remove-section user");
        for command in ["acquire BL-1", "claim src", "release BL-1", "heartbeat --once"] {
            ann.backlock(command).ok();
        }
        let commits = team.remote.git(&format!("log --format=raw {LOCK_REF} {} ^main", team.lock_target("ann")));
        assert_eq!(commits.matches("\ngpgsig ").count(), 3, "{commits}");
        assert_eq!(ann.read(".git/signed").lines().count(), 3);
    }
}

#[test]
fn a_commit_that_cannot_be_signed_is_not_pushed() {
    for team in teams() {
        let ann = signing_worker(&team, "exit 1");
        let before = (ann.checkout_state(), team.published());
        for command in ["acquire BL-1", "claim src"] {
            ann.backlock(command).exits(2).warns("commit.gpgSign");
        }
        assert_eq!((ann.checkout_state(), team.published()), before);
    }
}
