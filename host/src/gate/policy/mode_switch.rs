//! What a conversation brings to the gate of each of its turns.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};

use super::Policy;
use super::consent::Consents;
use crate::base::lock;
use crate::effects::tree::WorkTree;
use crate::effects::tree::journal::Restored;

pub struct Standing {
    pub consents: Arc<Consents>,
    /// Present in propose mode.
    pub switch: Option<ModeSwitch>,
}

/// The change to a mode that writes, which a person's yes makes in the middle of a turn.
pub struct ModeSwitch {
    pub(in crate::gate) policy: Policy,
    tree: Arc<Mutex<WorkTree>>,
    is_made: AtomicBool,
}

impl ModeSwitch {
    pub fn to(policy: Policy, tree: Arc<Mutex<WorkTree>>) -> Self {
        Self {
            policy,
            tree,
            is_made: AtomicBool::new(false),
        }
    }

    pub(in crate::gate) fn is_made(&self) -> bool {
        self.is_made.load(Ordering::SeqCst)
    }

    /// Takes the writer's lock, and returns what was restored of a dead run.
    pub(in crate::gate) fn make(&self) -> anyhow::Result<Option<Restored>> {
        let recovered = lock(&self.tree).start_writing()?;
        self.is_made.store(true, Ordering::SeqCst);
        Ok(recovered)
    }
}
