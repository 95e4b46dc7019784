//! Turns SIGINT, SIGTERM and SIGHUP into a cancellation, so that a turn can end its commands and
//! restore its files before the process exits.

use std::mem::MaybeUninit;
use std::os::unix::net::UnixStream;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Arc, LazyLock};

use anyhow::{Context, Result};
use signal_hook::consts::{SIGCONT, SIGHUP, SIGINT, SIGTERM, SIGWINCH};
use signal_hook::flag;
use signal_hook::low_level::pipe;

use crate::base::Cancel;

static RECEIVED: LazyLock<Arc<AtomicUsize>> = LazyLock::new(Arc::default);
static CANCELLED: LazyLock<Arc<AtomicBool>> = LazyLock::new(Arc::default);

/// From here on a signal does not end the process, and sets the returned flag instead.
pub fn defer() -> Result<Cancel> {
    for number in stopping() {
        flag::register_usize(number, Arc::clone(&RECEIVED), number as usize)
            .and_then(|_| flag::register(number, Arc::clone(&CANCELLED)))
            .context("cannot watch for signals")?;
    }
    Ok(cancel())
}

/// The flag that a signal sets after [`defer`].
pub fn cancel() -> Cancel {
    Arc::clone(&CANCELLED).into()
}

/// Forgets a Ctrl-C, which in a chat ends only a turn. Returns false after any other signal.
pub fn forget_interrupt() -> bool {
    CANCELLED.store(false, Ordering::SeqCst);
    let _ = RECEIVED.compare_exchange(SIGINT as usize, 0, Ordering::SeqCst, Ordering::SeqCst);
    received().is_none()
}

/// A socket that becomes readable with each signal that a waiting chat has to look at. Call it after
/// [`defer`].
pub fn alarm() -> Result<UnixStream> {
    let (reader, writer) = UnixStream::pair()?;
    for number in stopping().chain([SIGWINCH, SIGCONT]) {
        pipe::register(number, writer.try_clone()?).context("cannot watch for signals")?;
    }
    Ok(reader)
}

/// The number of the signal that asked us to stop, once one has.
pub fn received() -> Option<u8> {
    u8::try_from(RECEIVED.load(Ordering::SeqCst))
        .ok()
        .filter(|&number| number != 0)
}

/// The exit code that a shell reports for a process which the signal ended.
pub fn exit_code() -> Option<u8> {
    received().map(|number| 128 + number)
}

fn stopping() -> impl Iterator<Item = libc::c_int> {
    // `nohup` works by starting us with SIGHUP ignored.
    [SIGINT, SIGTERM]
        .into_iter()
        .chain((!is_ignored(SIGHUP)).then_some(SIGHUP))
}

fn is_ignored(number: libc::c_int) -> bool {
    let mut current = MaybeUninit::<libc::sigaction>::zeroed();
    // SAFETY: without a new action, `sigaction` only fills `current`, for which zeroes are valid too.
    unsafe {
        libc::sigaction(number, std::ptr::null(), current.as_mut_ptr());
        current.assume_init().sa_sigaction == libc::SIG_IGN
    }
}
