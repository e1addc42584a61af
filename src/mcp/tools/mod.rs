//! The tools. Each is a function, and the doc comments on the type of its arguments are what an agent reads. There is
//! no `override`: agents never break locks. The descriptions are in every conversation, so each word must earn its place.

mod claiming;
mod items;
mod locking;
mod overview;
mod tool;

use std::sync::LazyLock;

use tool::Effect::{Overwrites, Reads, StartsSession, Writes};
use tool::Tool;

pub static ALL: LazyLock<Vec<Tool>> = LazyLock::new(|| {
    vec![
        Tool::new("join", StartsSession, overview::join, Some("Your worktree, if not the project's folder")),
        Tool::new("status", Reads, overview::status, None),
        Tool::new("show", Reads, items::show, None),
        Tool::new("next", Writes, locking::next, None),
        Tool::new("acquire", Writes, locking::acquire, None),
        Tool::new("refresh", Writes, locking::refresh, None),
        Tool::new("done", Writes, locking::done, Some("The worktree with the work, if you have moved")),
        Tool::new("release", Writes, locking::release, None),
        Tool::new("handoff", Writes, locking::handoff, None),
        Tool::new("claim", Writes, claiming::claim, None),
        Tool::new("unclaim", Writes, claiming::unclaim, None),
        Tool::new("say", Writes, claiming::say, None),
        Tool::new("new", Writes, items::new, None),
        Tool::new("set", Overwrites, items::set, None),
        Tool::new("log", Reads, overview::log, None),
    ]
});
