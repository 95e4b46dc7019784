//! The keeper: a small process between us and a command that ends all the command leaves behind.
//!
//! A process group is not enough, since a child can leave it. On Linux the keeper adopts every orphan
//! below it, so each command's descendants stay apart from those of other commands. It watches a
//! control socket to the host, which also closes when the host is killed.
//!
//! This code runs between `fork` and `exec` in a process that had threads, so it makes system
//! calls only: no allocation, no lock, no panic.

use std::io;
use std::mem::MaybeUninit;
use std::os::fd::RawFd;
use std::ptr::{null, null_mut};
use std::time::Duration;

use libc::{c_int, pid_t};

use super::system;

/// The number of pauses that a command has after SIGTERM to print its last output.
const GRACE_PAUSES: u32 = 250;
/// Each round ends one generation. A process that cannot be killed must not hold the run.
const KILL_ROUNDS: u32 = 2000;
const PAUSE: Duration = Duration::from_millis(1);
const MAX_DESCRIPTORS: libc::c_long = 65_536;
const KILLED: c_int = 128 + libc::SIGKILL;

/// Forks. Returns in the child, which is to become the command; the parent stays as its keeper
/// and exits with the command's code.
pub(super) fn split_off(control_socket: RawFd) -> io::Result<()> {
    // Separate sessions detach both processes from the terminal, and protect the keeper from a `kill
    // 0`.
    rustix::process::setsid()?;
    system::adopt_orphans();
    // SAFETY: this process has one thread, and both sides go on with system calls only.
    match unsafe { libc::fork() } {
        -1 => Err(io::Error::last_os_error()),
        0 => {
            rustix::process::setsid()?;
            system::die_with_parent();
            Ok(())
        }
        command => {
            let code = keep(command, control_socket);
            // SAFETY: `_exit` runs none of the handlers that belong to the original process.
            unsafe { libc::_exit(code) }
        }
    }
}

fn keep(command: pid_t, control_socket: RawFd) -> c_int {
    let_go_of_all_but(control_socket);
    let code = wait_while_wanted(command).or_else(|| ask_to_end(command));
    signal(-command, libc::SIGKILL);
    for _ in 0..KILL_ROUNDS {
        if !reap(command).has_children {
            break;
        }
        system::kill_children();
        std::thread::sleep(PAUSE);
    }
    code.unwrap_or(KILLED)
}

/// Moves the control socket to descriptor 0 and closes the others, which would keep a pipe, a lock or
/// a folder busy.
fn let_go_of_all_but(control_socket: RawFd) {
    // SAFETY: the keeper never returns to the code that owns these descriptors.
    unsafe {
        libc::chdir(c"/".as_ptr());
        libc::dup2(control_socket, 0);
        if !system::close_all_but_stdin() {
            for descriptor in 1..libc::sysconf(libc::_SC_OPEN_MAX).clamp(1024, MAX_DESCRIPTORS) {
                libc::close(descriptor as c_int);
            }
        }
    }
}

/// The command's exit code, or `None` once the control socket closes.
fn wait_while_wanted(command: pid_t) -> Option<c_int> {
    extern "C" fn wake(_signal: c_int) {}

    let mut blocked = MaybeUninit::<libc::sigset_t>::zeroed();
    let mut descriptors = MaybeUninit::<libc::fd_set>::zeroed();
    // SAFETY: every pointer is to a zeroed local of the type that the call expects.
    unsafe {
        // SIGCHLD gets through only inside `pselect`, so an exit cannot slip in before the wait.
        libc::sigfillset(blocked.as_mut_ptr());
        libc::sigprocmask(libc::SIG_SETMASK, blocked.as_ptr(), null_mut());
        libc::sigdelset(blocked.as_mut_ptr(), libc::SIGCHLD);
        libc::signal(libc::SIGCHLD, wake as *const () as libc::sighandler_t);
        loop {
            if let Some(code) = reap(command).code {
                return Some(code);
            }
            let readable = descriptors.as_mut_ptr();
            libc::FD_SET(0, readable);
            let ready = libc::pselect(
                1,
                readable,
                null_mut(),
                null_mut(),
                null(),
                blocked.as_ptr(),
            );
            if ready >= 0 || io::Error::last_os_error().kind() != io::ErrorKind::Interrupted {
                return None;
            }
        }
    }
}

fn ask_to_end(command: pid_t) -> Option<c_int> {
    signal(-command, libc::SIGTERM);
    (0..GRACE_PAUSES).find_map(|_| {
        std::thread::sleep(PAUSE);
        reap(command).code
    })
}

struct Reaped {
    /// The command's exit code, if it was among the reaped processes.
    code: Option<c_int>,
    has_children: bool,
}

fn reap(command: pid_t) -> Reaped {
    let mut code = None;
    loop {
        let mut status = 0;
        // SAFETY: `status` is a valid place to write to.
        match unsafe { libc::waitpid(-1, &mut status, libc::WNOHANG) } {
            dead if dead <= 0 => {
                return Reaped {
                    code,
                    has_children: dead == 0,
                };
            }
            dead if dead != command => {}
            _ if libc::WIFSIGNALED(status) => code = Some(128 + libc::WTERMSIG(status)),
            _ => code = Some(libc::WEXITSTATUS(status)),
        }
    }
}

fn signal(target: pid_t, number: c_int) {
    // SAFETY: `kill` takes no pointer. It fails harmlessly when the target is gone.
    unsafe { libc::kill(target, number) };
}
