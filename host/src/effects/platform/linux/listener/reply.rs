//! Receives a stopped call from the kernel, and gives it its result.

use std::os::fd::{AsRawFd, OwnedFd};
use std::sync::Arc;
use std::{io, thread};

use super::Caller;
use super::checked;

/// An error becomes the call's `errno`.
pub(super) type Answer = io::Result<Reply>;

pub(super) enum Reply {
    /// The kernel makes the call.
    Proceed,
    Value(usize),
    /// The call returns this file as a new descriptor.
    Open {
        file: OwnedFd,
        closes_on_exec: bool,
    },
    /// The file takes the place of the descriptor `number`, and the call returns 0.
    Replace {
        number: i32,
        file: OwnedFd,
        closes_on_exec: bool,
    },
    /// The answer may take long, so it is worked out on a thread of its own.
    Later(Box<dyn FnOnce() -> Answer + Send>),
}

#[derive(Clone)]
pub(super) struct Notification {
    listener: Arc<OwnedFd>,
    id: u64,
}

impl Reply {
    /// Does `work` at once unless it `may_wait`.
    pub(super) fn of(may_wait: bool, work: impl FnOnce() -> Answer + Send + 'static) -> Answer {
        if may_wait {
            Ok(Self::Later(Box::new(work)))
        } else {
            work()
        }
    }
}

impl Notification {
    /// Returns `None` if the caller was interrupted or killed meanwhile.
    pub(super) fn receive(listener: &Arc<OwnedFd>) -> Option<(Self, Caller)> {
        // SAFETY: the kernel demands a zeroed request, and fills it.
        let call = unsafe {
            let mut call: libc::seccomp_notif = std::mem::zeroed();
            checked(libc::ioctl(
                listener.as_raw_fd(),
                libc::SECCOMP_IOCTL_NOTIF_RECV,
                &raw mut call,
            ))
            .ok()?;
            call
        };
        let notification = Self {
            listener: Arc::clone(listener),
            id: call.id,
        };
        Some((
            notification,
            Caller::new(call.pid, call.data.nr.into(), call.data.args),
        ))
    }

    pub(super) fn answer(&self, answer: Answer) {
        if let Err(error) = answer.and_then(|reply| self.reply(reply)) {
            self.send(0, error.raw_os_error().unwrap_or(libc::EHOSTUNREACH), 0);
        }
    }

    fn reply(&self, reply: Reply) -> io::Result<()> {
        match reply {
            Reply::Proceed => self.send(0, 0, libc::SECCOMP_USER_NOTIF_FLAG_CONTINUE),
            Reply::Value(value) => self.send(value, 0, 0),
            Reply::Open {
                file,
                closes_on_exec,
            } => {
                self.add(&file, libc::SECCOMP_ADDFD_FLAG_SEND, 0, closes_on_exec)?;
            }
            Reply::Replace {
                number,
                file,
                closes_on_exec,
            } => {
                self.add(
                    &file,
                    libc::SECCOMP_ADDFD_FLAG_SETFD,
                    number,
                    closes_on_exec,
                )?;
                self.send(0, 0, 0);
            }
            Reply::Later(work) => {
                let notification = self.clone();
                thread::Builder::new().spawn(move || notification.answer(work()))?;
            }
        }
        Ok(())
    }

    fn add(
        &self,
        file: &OwnedFd,
        flags: libc::c_ulong,
        number: i32,
        closes_on_exec: bool,
    ) -> io::Result<()> {
        let request = libc::seccomp_notif_addfd {
            id: self.id,
            flags: flags as u32,
            srcfd: file.as_raw_fd() as u32,
            newfd: number as u32,
            newfd_flags: if closes_on_exec {
                libc::O_CLOEXEC as u32
            } else {
                0
            },
        };
        let listener = self.listener.as_raw_fd();
        // SAFETY: the request outlives the call.
        checked(unsafe {
            libc::ioctl(
                listener,
                libc::SECCOMP_IOCTL_NOTIF_ADDFD,
                &raw const request,
            )
        })
    }

    fn send(&self, value: usize, errno: i32, flags: libc::c_ulong) {
        let mut response = libc::seccomp_notif_resp {
            id: self.id,
            val: value as i64,
            error: -errno,
            flags: flags as u32,
        };
        let listener = self.listener.as_raw_fd();
        // SAFETY: the response outlives the call, which fails only when the caller is gone.
        unsafe { libc::ioctl(listener, libc::SECCOMP_IOCTL_NOTIF_SEND, &raw mut response) };
    }
}
