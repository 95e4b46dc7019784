//! Passes a descriptor from a child, between its `fork` and its `exec`, to the host.

use std::hash::{BuildHasher, RandomState};
use std::io::{self, IoSliceMut};
use std::mem::MaybeUninit;
use std::os::fd::{AsRawFd, BorrowedFd, OwnedFd};
use std::os::unix::net::UnixStream;

use rustix::net::{RecvAncillaryBuffer, RecvAncillaryMessage, RecvFlags, recvmsg};

use super::checked;

pub(super) struct DescriptorChannel {
    host: UnixStream,
    child: UnixStream,
    /// The child puts this in an unused argument, so that the listener's filter can let its call
    /// pass before anybody listens. A command cannot learn it.
    pub(super) password: u64,
}

impl DescriptorChannel {
    pub(super) fn new() -> io::Result<Self> {
        let (host, child) = UnixStream::pair()?;
        Ok(Self {
            host,
            child,
            password: RandomState::new().hash_one(()),
        })
    }

    /// This makes system calls only.
    pub(super) fn send(&self, descriptor: BorrowedFd) -> io::Result<()> {
        let (mut byte, mut control) = (0_u8, [0_usize; 4]);
        let mut data = libc::iovec {
            iov_base: (&raw mut byte).cast(),
            iov_len: 1,
        };
        // SAFETY: `control` is aligned, and has room for a header and one descriptor. Every pointer
        // outlives the call.
        checked(unsafe {
            let mut message: libc::msghdr = std::mem::zeroed();
            (message.msg_iov, message.msg_iovlen) = (&raw mut data, 1);
            message.msg_control = control.as_mut_ptr().cast();
            message.msg_controllen = libc::CMSG_SPACE(size_of::<i32>() as u32) as _;
            let header = libc::CMSG_FIRSTHDR(&raw const message);
            ((*header).cmsg_level, (*header).cmsg_type) = (libc::SOL_SOCKET, libc::SCM_RIGHTS);
            (*header).cmsg_len = libc::CMSG_LEN(size_of::<i32>() as u32) as _;
            *libc::CMSG_DATA(header).cast() = descriptor.as_raw_fd();
            let socket = self.child.as_raw_fd();
            libc::syscall(
                libc::SYS_sendmsg,
                socket,
                &raw const message,
                0_usize,
                self.password,
            )
        })
    }

    pub(super) fn receive(&self) -> io::Result<OwnedFd> {
        let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(1))];
        let mut control = RecvAncillaryBuffer::new(&mut space);
        let flags = RecvFlags::CMSG_CLOEXEC | RecvFlags::DONTWAIT;
        recvmsg(
            &self.host,
            &mut [IoSliceMut::new(&mut [0])],
            &mut control,
            flags,
        )?;
        let received = control.drain().find_map(|message| match message {
            RecvAncillaryMessage::ScmRights(mut descriptors) => descriptors.next(),
            _ => None,
        });
        received.ok_or_else(|| io::Error::other("its sandbox did not start"))
    }
}
