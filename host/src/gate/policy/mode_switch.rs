//! A switch of mode in the middle of a turn.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};

use super::Policy;
use crate::base::lock;
use crate::effects::tree::WorkTree;
use crate::effects::tree::journal::Restored;

/// The change to a mode that writes, which a person's yes makes in the middle of a turn.
pub struct ModeSwitch {
    policy: Policy,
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

    /// The policy that holds once the switch is made.
    pub fn policy(&self) -> &Policy {
        &self.policy
    }

    pub fn is_made(&self) -> bool {
        self.is_made.load(Ordering::SeqCst)
    }

    /// Fails if another run is writing, so that nobody is asked in vain.
    pub fn require_no_writer(&self) -> anyhow::Result<()> {
        lock(&self.tree).require_no_writer()
    }

    /// Takes the writer's lock, and returns the files that were restored from a crashed run.
    pub fn make(&self) -> anyhow::Result<Option<Restored>> {
        let recovered = lock(&self.tree).start_writing()?;
        self.is_made.store(true, Ordering::SeqCst);
        Ok(recovered)
    }
}
