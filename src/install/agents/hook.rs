//! The commands that a client runs by itself. Pure.

#[derive(Clone, Copy, derive_more::Display, PartialEq, Eq)]
pub enum Hook {
    #[display("backlock guard")]
    Guard,
    #[display("backlock recap")]
    Recap,
}

impl Hook {
    /// Copilot and Gemini refuse an edit when its hook fails, as it does for a teammate who lacks backlock. So the line
    /// always succeeds, and the answer is what it prints. It means the same to sh, fish and PowerShell.
    pub fn line(self) -> String {
        format!("{self}; exit 0")
    }
}
