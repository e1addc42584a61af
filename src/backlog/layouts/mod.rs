//! The ways in which teams write their items. A layout finds them in a file, reads and sets their fields, adds one, and
//! splits one for the merge. Nothing outside this folder knows how an item is written.

mod find;
mod front_matter;
mod headings;
mod layout;
mod order;
mod outline;
mod rows;
mod tasks;

use super::LayoutName;

impl LayoutName {
    pub(super) fn syntax(self) -> &'static dyn layout::Layout {
        match self {
            LayoutName::FrontMatter => &front_matter::FrontMatter,
            LayoutName::Headings => &headings::Headings,
            LayoutName::Table => &rows::Rows,
            LayoutName::Tasks => &tasks::Tasks,
        }
    }
}
