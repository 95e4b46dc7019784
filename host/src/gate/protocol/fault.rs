//! Why an action did not happen.

use crate::contract::gate::Refusal;
use crate::gate::masking::{Mask, Masker};

/// The reason why an action did not happen, in words for a person or a model.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{text}")]
pub struct Fault {
    pub kind: FaultKind,
    pub text: String,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum FaultKind {
    Denied,
    NotApproved,
    OutsideRepository,
    /// The workspace could not be opened.
    Workspace,
    Search,
    Command,
    Tool,
    Patch(PatchStage),
    ContextTooLong,
    ReplyCutOff,
    ModelDeclined,
    /// The server refused the key, so no other request with it would pass.
    KeyRefused,
    ModelFailed,
    OverBudget,
    /// The turn was cancelled, or its planner could not go on.
    Stopped,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum PatchStage {
    ReadingReply,
    ReadingFile,
    ReadingReversedFile,
    Applying,
    RollingBack,
}

impl FaultKind {
    pub fn because(self, text: impl Into<String>) -> Fault {
        Fault {
            kind: self,
            text: text.into(),
        }
    }
}

impl Fault {
    pub fn cancelled() -> Self {
        FaultKind::Stopped.because("interrupted")
    }
}

impl From<Fault> for Refusal {
    fn from(Fault { kind, text }: Fault) -> Self {
        match kind {
            FaultKind::Denied | FaultKind::OutsideRepository => Self::Denied(text),
            FaultKind::NotApproved => Self::NotApproved(text),
            FaultKind::OverBudget => Self::OverBudget(text),
            _ => Self::Failed(text),
        }
    }
}

impl Mask for Fault {
    fn mask(&mut self, masker: Masker) {
        let Self { kind: _, text } = self;
        text.mask(masker);
    }
}
