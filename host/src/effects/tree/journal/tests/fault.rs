//! Faults that strike at a chosen step of a write.

use std::cell::RefCell;
use std::io;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};

type Fault = Box<dyn FnMut() -> io::Result<()>>;

thread_local! {
    static PENDING: RefCell<Option<(usize, Fault)>> = const { RefCell::new(None) };
}

/// Runs `work`, with `fault` at its step number `first` and at every later one. Returns `None` if
/// the fault killed it, and whether that step was reached.
pub fn from_step<T>(
    first: usize,
    fault: impl FnMut() -> io::Result<()> + 'static,
    work: impl FnOnce() -> T,
) -> (Option<T>, bool) {
    PENDING.set(Some((first + 1, Box::new(fault))));
    let result = catch_unwind(AssertUnwindSafe(work));
    let struck = PENDING.take().is_some_and(|(left, _)| left == 0);
    match result {
        Err(panic) if !panic.is::<Killed>() => resume_unwind(panic),
        result => (result.ok(), struck),
    }
}

pub fn strike() -> io::Result<()> {
    PENDING.with_borrow_mut(|pending| {
        let Some((left, fault)) = pending else {
            return Ok(());
        };
        *left = left.saturating_sub(1);
        if *left == 0 { fault() } else { Ok(()) }
    })
}

struct Killed;

/// Unwinding is as abrupt as `kill -9` here, because the journal cleans nothing up on drop.
pub fn kill() -> io::Result<()> {
    resume_unwind(Box::new(Killed))
}

pub fn full_disk() -> io::Result<()> {
    Err(io::ErrorKind::StorageFull.into())
}
