//! Has the kernel stop some of a command's system calls until the host has answered them.
//!
//! A seccomp filter hands the calls to a thread of the host. A command can change a call's memory after
//! the host has read it. So for files this is accounting and a second guard, and Landlock is the
//! boundary; and a socket's calls are made by the host, from the copy that it judged.

mod addresses;
mod caller;
mod file_calls;
mod file_guard;
mod messages;
mod reply;
mod sockets;

use std::collections::BTreeMap;
use std::os::fd::{AsFd, AsRawFd, FromRawFd, OwnedFd};
use std::sync::{Arc, OnceLock};
use std::{fs, io, thread};

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::io::Errno;
use rustix::thread::CapabilitySet;
use seccompiler::{BackendError, BpfProgram, SeccompAction, SeccompFilter, SeccompRule};

pub use caller::{Caller, has_no_writer};
pub(super) use file_guard::FileGuard;
pub(super) use sockets::SocketGuard;

use super::descriptors::DescriptorChannel;
use super::{calls, checked};
use crate::effects::platform::Observer;
use reply::{Answer, Notification, Reply};

const CATCH_UP_INTERVAL: Timespec = Timespec {
    tv_sec: 0,
    tv_nsec: 5_000_000,
};
/// `libc` does not name the flag that wakes the listener on the caller's processor.
const SYNC_WAKE_UP: libc::c_ulong = 1;
/// What root needs besides a command's own powers to inspect the command and its files.
const INSPECTING_POWERS: CapabilitySet = CapabilitySet::SYS_PTRACE
    .union(CapabilitySet::DAC_READ_SEARCH)
    .union(CapabilitySet::LEASE);

/// For each system call, the rules of which one must match. A call without rules always matches.
type Rules = BTreeMap<i64, Vec<SeccompRule>>;

/// Those who answer one command's calls.
#[derive(Default)]
pub(super) struct Handlers {
    pub(super) observer: Option<Observer>,
    pub(super) files: Option<FileGuard>,
    pub(super) sockets: Option<SocketGuard>,
}

pub(super) struct Listener {
    handlers: Arc<Handlers>,
    program: BpfProgram,
    channel: DescriptorChannel,
}

/// Whether a command's calls can be heard here. They cannot under another listener, as in some
/// containers, nor where a process may not read the memory of its children.
pub fn can_listen() -> bool {
    static WORKS: OnceLock<bool> = OnceLock::new();
    let scope = || fs::read_to_string("/proc/sys/kernel/yama/ptrace_scope");
    // A filter belongs to the thread that installs it, so the trial ends with that thread.
    let trial = || compile(Rules::new()).is_ok_and(|it| install(&it).is_ok());
    *WORKS.get_or_init(|| {
        !scope().is_ok_and(|scope| matches!(scope.trim(), "2" | "3"))
            && Caller::can_inspect()
            && (thread::Builder::new().spawn(trial)).is_ok_and(|it| it.join().unwrap_or(false))
    })
}

impl Listener {
    /// Returns `None` if there is nobody to answer.
    pub(super) fn prepare(handlers: Handlers) -> io::Result<Option<Self>> {
        let channel = DescriptorChannel::new()?;
        let rules = handlers.rules(channel.password).map_err(io::Error::other)?;
        if rules.is_empty() {
            return Ok(None);
        }
        Ok(Some(Self {
            program: compile(rules).map_err(io::Error::other)?,
            handlers: Arc::new(handlers),
            channel,
        }))
    }

    /// This runs between `fork` and `exec`, so it makes system calls only.
    pub(super) fn enter(&self) -> io::Result<()> {
        self.channel.send(install(&self.program)?.as_fd())
    }

    /// Starts the thread that serves the command. It ends with the command's last process.
    pub(super) fn start(&self) -> io::Result<()> {
        let (listener, handlers) = (
            Arc::new(self.channel.receive()?),
            Arc::clone(&self.handlers),
        );
        // SAFETY: the request takes a number and no pointer. Before Linux 6.6 it fails, and calls
        // are only slower.
        unsafe {
            libc::ioctl(
                listener.as_raw_fd(),
                libc::SECCOMP_IOCTL_NOTIF_SET_FLAGS,
                SYNC_WAKE_UP,
            )
        };
        thread::Builder::new().spawn(move || {
            // The thread acts for the command, so it must not lend it root's power over the network.
            if handlers.sockets.is_none() || calls::keep_powers(INSPECTING_POWERS).is_ok() {
                handlers.serve(&listener);
            }
        })?;
        Ok(())
    }
}

impl Handlers {
    fn rules(&self, password: u64) -> Result<Rules, BackendError> {
        let mut rules = Rules::new();
        if self.observer.is_some() || self.files.is_some() {
            rules.extend(file_calls::rules(
                self.files.as_ref().is_some_and(FileGuard::hears_reads),
            )?);
        }
        if let Some(sockets) = &self.sockets {
            rules.extend(sockets.rules(password)?);
        }
        if !rules.is_empty() {
            rules.insert(libc::SYS_io_uring_setup, Vec::new());
        }
        Ok(rules)
    }

    fn serve(&self, listener: &Arc<OwnedFd>) {
        let mut is_behind = false;
        loop {
            let mut watched = [PollFd::new(listener, PollFlags::IN)];
            match poll(&mut watched, is_behind.then_some(&CATCH_UP_INTERVAL)) {
                Ok(0) => is_behind = self.observer.as_ref().is_some_and(|it| it.catch_up()),
                Ok(_) if watched[0].revents().contains(PollFlags::IN) => {
                    if let Some((notification, caller)) = Notification::receive(listener) {
                        notification.answer(self.answer(&caller));
                    }
                    is_behind = self.observer.is_some();
                }
                Err(Errno::INTR) => {}
                Ok(_) | Err(_) => return,
            }
        }
    }

    fn answer(&self, caller: &Caller) -> Answer {
        // Programs fall back on ordinary calls, which can be heard.
        if caller.call == libc::SYS_io_uring_setup {
            return Err(Errno::NOSYS.into());
        }
        if let Some(answer) = self.sockets.as_ref().and_then(|it| it.answer(caller)) {
            return answer;
        }
        if let Some(answer) = self.files.as_ref().and_then(|it| it.answer_open(caller)) {
            return answer;
        }
        match file_calls::read_write(caller) {
            Ok(Some(write)) => {
                self.files.as_ref().map_or(Ok(()), |it| it.check(&write))?;
                (self.observer.as_ref()).map_or(Ok(()), |it| it.before(&write, caller))?;
            }
            Err(error) if error.kind() == io::ErrorKind::PermissionDenied => {
                self.observer.iter().for_each(|it| it.missed());
            }
            // The path leads nowhere, so the call will fail by itself.
            Ok(None) | Err(_) => {}
        }
        Ok(Reply::Proceed)
    }
}

fn compile(rules: Rules) -> Result<BpfProgram, BackendError> {
    let (otherwise, on_match) = (SeccompAction::Allow, SeccompAction::Trace(0));
    let mut program: BpfProgram =
        SeccompFilter::new(rules, otherwise, on_match, calls::architecture()?)?.try_into()?;
    // seccompiler has no action for a listener, so its action for a tracer is replaced.
    for instruction in &mut program {
        if u32::from(instruction.code) == libc::BPF_RET | libc::BPF_K
            && instruction.k == libc::SECCOMP_RET_TRACE
        {
            instruction.k = libc::SECCOMP_RET_USER_NOTIF;
        }
    }
    Ok(program)
}

fn install(program: &BpfProgram) -> io::Result<OwnedFd> {
    rustix::thread::set_no_new_privs(true)?;
    let description = libc::sock_fprog {
        len: program.len() as u16,
        filter: program.as_ptr().cast_mut().cast(),
    };
    // Without the second flag, a signal would make a call fail while its file is being saved.
    let flags =
        libc::SECCOMP_FILTER_FLAG_NEW_LISTENER | libc::SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV;
    // SAFETY: the program outlives the call, and the result is a new descriptor that nobody else owns.
    unsafe {
        let listener = libc::syscall(
            libc::SYS_seccomp,
            libc::SECCOMP_SET_MODE_FILTER,
            flags,
            &raw const description,
        );
        checked(listener)?;
        Ok(OwnedFd::from_raw_fd(listener as _))
    }
}
