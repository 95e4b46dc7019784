//! Turns SIGINT, SIGTERM and SIGHUP into a flag that every waiting effect polls, so that a run
//! can end its children and restore its files before it exits.

use std::io;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, LazyLock};
use std::time::Duration;

use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};

/// The longest that a wait may go without looking at [`signal`].
pub const POLL_INTERVAL: Duration = Duration::from_millis(25);

static RECEIVED: LazyLock<Arc<AtomicUsize>> = LazyLock::new(Arc::default);

/// The number of the signal that asked us to stop, once one has.
pub fn signal() -> Option<i32> {
    match RECEIVED.load(Ordering::Relaxed) {
        0 => None,
        number => i32::try_from(number).ok(),
    }
}

/// From here on a signal no longer ends the process; the caller must watch [`signal`].
pub fn defer_signals() -> io::Result<()> {
    for number in [SIGINT, SIGTERM, SIGHUP] {
        signal_hook::flag::register_usize(number, Arc::clone(&RECEIVED), number as usize)?;
    }
    Ok(())
}
