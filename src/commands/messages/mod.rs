//! Messages between holders.

pub mod inbox;
pub mod say;
