//! Everything that differs between an unattended run and a conversation with a person.

/// A session chooses its policy once, when it is opened.
#[derive(Clone, Copy)]
pub struct TurnPolicy {
    /// Whether a person answers each turn with another. Planners are told, and the store keeps
    /// such conversations longer.
    pub is_interactive: bool,
    /// The planner when neither the prompt nor the config names one.
    pub default_planner: &'static str,
    pub baseline: Baseline,
    /// Whether a change that fails its checks, or whose turn is cancelled, is rolled back.
    pub rolls_back: bool,
    /// Whether a turn whose last patch was refused ends as `refused`.
    pub reports_refusal: bool,
    /// Whether a question offers the answer "always".
    pub offers_always: bool,
    /// Whether a write in propose mode asks to switch modes, and is not denied.
    pub offers_mode_switch: bool,
    /// Whether requests count against the budget of the whole process, and a refused key ends it.
    pub shares_budget: bool,
    /// The number of earlier prompts that influence the choice of checks and code.
    pub recalled_prompts: usize,
}

/// When the checks first run on the unchanged files.
#[derive(Clone, Copy, PartialEq)]
pub enum Baseline {
    /// Before a patch is put up for approval, and before the first command.
    Early,
    /// Once a patch is approved, or else at the verdict. Nobody then waits for the checks to see an
    /// edit that they may refuse, or the output of a command that only reads.
    Late,
}

impl TurnPolicy {
    /// The policy for a one-shot run or an item of a batch.
    pub const UNATTENDED: Self = Self {
        is_interactive: false,
        default_planner: "pipeline",
        baseline: Baseline::Early,
        rolls_back: true,
        reports_refusal: true,
        offers_always: false,
        offers_mode_switch: false,
        shares_budget: true,
        recalled_prompts: 6,
    };

    /// The policy for a chat or an editor. The person sees each refusal and failure, and decides how
    /// to go on.
    pub const INTERACTIVE: Self = Self {
        is_interactive: true,
        default_planner: "agent",
        baseline: Baseline::Late,
        rolls_back: false,
        reports_refusal: false,
        offers_always: true,
        offers_mode_switch: true,
        shares_budget: false,
        recalled_prompts: 2,
    };
}
