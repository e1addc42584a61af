//! What backlock keeps: on the remote, in the project and in this clone's git folder.

pub mod cache;
pub mod identity;
pub mod journal;
pub mod ledger;
pub mod presence;
pub mod reminders;
pub mod settings;
