//! The names of git's objects.

pub type Id = gix::ObjectId;

/// The first characters of a commit's name, as people quote it.
pub fn short(id: Id) -> String {
    id.to_hex_with_len(10).to_string()
}

pub fn parse_id(text: &str) -> Option<Id> {
    Id::from_hex(text.trim().as_bytes()).ok()
}
