//! Has the kernel stop each of a command's writes until an observer has seen it.
//!
//! A seccomp filter hands the calls to a thread of the host, which reads their paths and lets them go
//! on. A command can change a path after it was read, so this is accounting: Landlock is the boundary.

use std::io::{self, IoSlice, IoSliceMut};
use std::mem::MaybeUninit;
use std::os::fd::{AsFd, AsRawFd, FromRawFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::sync::OnceLock;
use std::{fs, thread};

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::io::Errno;
use rustix::net::{
    RecvAncillaryBuffer, RecvAncillaryMessage, RecvFlags, SendAncillaryBuffer,
    SendAncillaryMessage, SendFlags, recvmsg, sendmsg,
};
use seccompiler::BpfProgram;

use super::caller::Caller;
use super::{checked, write_calls};
use crate::effects::platform::{Observer, WriteObserver};

const CATCH_UP_INTERVAL: Timespec = Timespec {
    tv_sec: 0,
    tv_nsec: 5_000_000,
};
/// `libc` does not name the flag that wakes the listener on the caller's processor.
const SYNC_WAKE_UP: libc::c_ulong = 1;

/// The child's half, which installs the filter and sends its descriptor to the host.
pub struct WriteFilter {
    program: BpfProgram,
    socket: UnixStream,
}

/// The host's half.
pub struct WriteListener {
    observer: Observer,
    socket: UnixStream,
}

/// Whether a command's writes can be heard here. They cannot under another listener, as in some
/// containers, nor where a process may not read the memory of its children.
pub fn can_hear_writes() -> bool {
    static WORKS: OnceLock<bool> = OnceLock::new();
    let scope = || fs::read_to_string("/proc/sys/kernel/yama/ptrace_scope");
    // A filter belongs to the thread that installs it, so the trial ends with that thread.
    let trial = || {
        write_calls::empty_filter()
            .and_then(|it| install(&it))
            .is_ok()
    };
    *WORKS.get_or_init(|| {
        !scope().is_ok_and(|scope| matches!(scope.trim(), "2" | "3"))
            && Caller::can_inspect()
            && (thread::Builder::new().spawn(trial)).is_ok_and(|it| it.join().unwrap_or(false))
    })
}

pub fn prepare_listener(observer: Observer) -> io::Result<(WriteFilter, WriteListener)> {
    let (near, far) = UnixStream::pair()?;
    let filter = WriteFilter {
        program: write_calls::filter()?,
        socket: far,
    };
    Ok((
        filter,
        WriteListener {
            observer,
            socket: near,
        },
    ))
}

impl WriteFilter {
    /// This runs between `fork` and `exec`, so it makes system calls only.
    pub fn enter(&self) -> io::Result<()> {
        let listener = install(&self.program)?;
        let descriptors = [listener.as_fd()];
        let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(1))];
        let mut control = SendAncillaryBuffer::new(&mut space);
        control.push(SendAncillaryMessage::ScmRights(&descriptors));
        sendmsg(
            &self.socket,
            &[IoSlice::new(b".")],
            &mut control,
            SendFlags::empty(),
        )?;
        Ok(())
    }
}

impl WriteListener {
    /// Starts the thread that serves the command. It ends with the command's last process.
    pub fn start(self) -> io::Result<()> {
        let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(1))];
        let mut control = RecvAncillaryBuffer::new(&mut space);
        let flags = RecvFlags::CMSG_CLOEXEC | RecvFlags::DONTWAIT;
        recvmsg(
            &self.socket,
            &mut [IoSliceMut::new(&mut [0])],
            &mut control,
            flags,
        )?;
        let received = control.drain().find_map(|message| match message {
            RecvAncillaryMessage::ScmRights(mut descriptors) => descriptors.next(),
            _ => None,
        });
        let listener = received.ok_or_else(|| io::Error::other("its writes cannot be heard"))?;
        // SAFETY: the request takes a number and no pointer. Before Linux 6.6 it fails, and calls
        // are only slower.
        unsafe {
            libc::ioctl(
                listener.as_raw_fd(),
                libc::SECCOMP_IOCTL_NOTIF_SET_FLAGS,
                SYNC_WAKE_UP,
            )
        };
        thread::Builder::new().spawn(move || serve(&listener, &*self.observer))?;
        Ok(())
    }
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

fn serve(listener: &OwnedFd, observer: &dyn WriteObserver) {
    let mut is_behind = false;
    loop {
        let mut watched = [PollFd::new(listener, PollFlags::IN)];
        match poll(&mut watched, is_behind.then_some(&CATCH_UP_INTERVAL)) {
            Ok(0) => is_behind = observer.catch_up(),
            Ok(_) if watched[0].revents().contains(PollFlags::IN) => {
                answer_next(listener, observer);
                is_behind = true;
            }
            Err(Errno::INTR) => {}
            Ok(_) | Err(_) => return,
        }
    }
}

fn answer_next(listener: &OwnedFd, observer: &dyn WriteObserver) {
    // SAFETY: the kernel demands a zeroed request, and fills it.
    let call = unsafe {
        let mut call: libc::seccomp_notif = std::mem::zeroed();
        // This fails only when the caller was interrupted or killed meanwhile.
        if libc::ioctl(
            listener.as_raw_fd(),
            libc::SECCOMP_IOCTL_NOTIF_RECV,
            &raw mut call,
        ) < 0
        {
            return;
        }
        call
    };
    let caller = Caller::new(call.pid, call.data.nr.into(), call.data.args);
    let decision = match write_calls::read(&caller) {
        // Programs fall back on ordinary calls, whose paths can be read.
        _ if caller.call == libc::SYS_io_uring_setup => Err(Errno::NOSYS),
        Ok(Some(write)) => observer.before(&write, &caller),
        Err(error) if error.kind() == io::ErrorKind::PermissionDenied => {
            observer.missed();
            Ok(())
        }
        // The path leads nowhere, so the call will fail by itself.
        Ok(None) | Err(_) => Ok(()),
    };
    let mut response = libc::seccomp_notif_resp {
        id: call.id,
        val: 0,
        error: decision.err().map_or(0, |error| -error.raw_os_error()),
        flags: decision.map_or(0, |()| libc::SECCOMP_USER_NOTIF_FLAG_CONTINUE as u32),
    };
    // SAFETY: the response outlives the call, which fails only when the caller is gone.
    unsafe {
        libc::ioctl(
            listener.as_raw_fd(),
            libc::SECCOMP_IOCTL_NOTIF_SEND,
            &raw mut response,
        )
    };
}
