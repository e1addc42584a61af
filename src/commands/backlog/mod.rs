//! Changing the backlog itself: filing, editing, archiving and tidying items.

pub mod archive;
pub mod filing;
pub mod ids;
mod refiling;
pub mod set;
pub mod sweep;
pub mod sync;
