//! The commands that a client runs by itself. Pure.

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Hook {
    Guard,
    Recap,
}

impl Hook {
    pub fn command(self) -> &'static str {
        match self {
            Hook::Guard => "backlock guard",
            Hook::Recap => "backlock recap",
        }
    }

    /// Copilot and Gemini refuse an edit when its hook fails, as it does for a teammate who lacks backlock. So the line
    /// always succeeds, and the answer is what it prints. It means the same to sh, fish and PowerShell.
    pub fn line(self) -> String {
        format!("{}; exit 0", self.command())
    }
}
