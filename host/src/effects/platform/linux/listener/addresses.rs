//! The address of a socket call, copied out of the caller's memory.

use std::ffi::OsStr;
use std::io;
use std::net::{IpAddr, SocketAddr};
use std::os::fd::{AsRawFd, OwnedFd};
use std::os::unix::ffi::OsStrExt;

use rustix::io::Errno;

use super::Caller;
use crate::effects::platform::connections::SocketName;

const FAMILY_BYTES: usize = size_of::<libc::sa_family_t>();

#[derive(Default)]
pub(super) struct Address {
    pub(super) bytes: Vec<u8>,
    /// The socket file that `bytes` name by its descriptor, which must stay open until they are used.
    _file: Option<OwnedFd>,
}

impl Address {
    pub(super) fn read(caller: &Caller, pointer: u64, length: u32) -> io::Result<Self> {
        if length as usize > size_of::<libc::sockaddr_storage>() {
            return Err(Errno::INVAL.into());
        }
        Ok(Self {
            bytes: caller.read_bytes(pointer, if pointer == 0 { 0 } else { length as usize })?,
            _file: None,
        })
    }

    /// The address of exactly this socket file, whatever becomes of its path.
    pub(super) fn of_file(file: OwnedFd) -> Self {
        let family = (libc::AF_UNIX as libc::sa_family_t).to_ne_bytes();
        Self {
            bytes: [
                &family,
                format!("/proc/self/fd/{}", file.as_raw_fd()).as_bytes(),
            ]
            .concat(),
            _file: Some(file),
        }
    }

    pub(super) fn family(&self) -> Option<i32> {
        Some(libc::sa_family_t::from_ne_bytes(*self.bytes.first_chunk()?).into())
    }

    pub(super) fn internet(&self) -> Option<SocketAddr> {
        let port = u16::from_be_bytes(*self.bytes.get(FAMILY_BYTES..)?.first_chunk()?);
        let host = match self.family()? {
            libc::AF_INET => IpAddr::from(*self.bytes.get(4..)?.first_chunk::<4>()?),
            libc::AF_INET6 => IpAddr::from(*self.bytes.get(8..)?.first_chunk::<16>()?),
            _ => return None,
        };
        Some((host.to_canonical(), port).into())
    }

    /// A path is as the caller wrote it.
    pub(super) fn unix(&self) -> Option<SocketName> {
        let name = self
            .bytes
            .get(FAMILY_BYTES..)
            .filter(|_| self.family() == Some(libc::AF_UNIX))?;
        Some(match name.split_first()? {
            (0, name) => SocketName::Abstract(name.to_vec()),
            _ => SocketName::Path(OsStr::from_bytes(name.split(|&byte| byte == 0).next()?).into()),
        })
    }
}
