//! The tools. Each is the type of its arguments, whose doc comments are the descriptions that an agent reads. There is
//! no `override`: agents never break locks. The descriptions are in every conversation, so each word must earn its place.

mod claiming;
mod finishing;
mod items;
mod locking;
mod messages;
mod overview;
mod tool;

use tool::{Tool, entry};

use super::call::ToolSpec;

pub static ALL: &[ToolSpec] = &[
    entry::<overview::Join>(),
    entry::<overview::Overview>(),
    entry::<items::Show>(),
    entry::<locking::Next>(),
    entry::<locking::Acquire>(),
    entry::<locking::Refresh>(),
    entry::<finishing::Done>(),
    entry::<finishing::Release>(),
    entry::<finishing::Handoff>(),
    entry::<claiming::Claim>(),
    entry::<claiming::Unclaim>(),
    entry::<messages::Say>(),
    entry::<items::New>(),
    entry::<items::Set>(),
    entry::<overview::Log>(),
];
