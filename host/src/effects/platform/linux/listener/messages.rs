//! The messages of `sendto`, `sendmsg` and `sendmmsg`, copied out of the caller's memory.

use std::io;
use std::os::fd::{AsRawFd, OwnedFd};

use rustix::io::Errno;

use super::Caller;
use super::addresses::Address;

/// A datagram of more is refused by the kernel, and a stream takes the rest with the next call.
const MAX_DATA_BYTES: usize = 4 << 20;
const MAX_CONTROL_BYTES: usize = 64 << 10;
const WORD: usize = size_of::<usize>();
const CONTROL_HEADER_BYTES: usize = size_of::<libc::cmsghdr>();
const LOOPBACK_DEVICE: i32 = 1;

pub(super) struct Message {
    pub(super) address: Address,
    pub(super) data: Vec<u8>,
    control: Vec<u8>,
    /// The host's copies of the descriptors that `control` passes on.
    passed: Vec<OwnedFd>,
}

impl Message {
    /// Reads the call's first message, and its flags.
    pub(super) fn read(caller: &Caller) -> io::Result<(Self, i32)> {
        let [_, pointer, third, fourth, address, address_length] = caller.arguments;
        if caller.call == libc::SYS_sendto {
            let message = Self {
                address: Address::read(caller, address, address_length as u32)?,
                data: caller.read_bytes(pointer, MAX_DATA_BYTES.min(third as usize))?,
                control: Vec::new(),
                passed: Vec::new(),
            };
            return Ok((message, fourth as i32));
        }
        let flags = if caller.call == libc::SYS_sendmsg {
            third
        } else {
            fourth
        };
        let words = |pointer: u64, count: usize| {
            let bytes = caller.read_bytes(pointer, count * WORD)?;
            io::Result::Ok(Vec::from_iter(
                bytes
                    .as_chunks()
                    .0
                    .iter()
                    .map(|it| usize::from_ne_bytes(*it)),
            ))
        };
        let [
            name,
            name_length,
            parts,
            part_count,
            control,
            control_length,
        ] = words(pointer, 6)?[..]
        else {
            return Err(Errno::FAULT.into());
        };
        if part_count > libc::UIO_MAXIOV as usize || control_length > MAX_CONTROL_BYTES {
            return Err(Errno::MSGSIZE.into());
        }
        let mut data = Vec::new();
        for &[start, length] in words(parts as u64, 2 * part_count)?.as_chunks().0 {
            data.extend(caller.read_bytes(start as u64, length.min(MAX_DATA_BYTES - data.len()))?);
        }
        let message = Self {
            address: Address::read(caller, name as u64, name_length as u32)?,
            data,
            control: caller.read_bytes(control as u64, control_length)?,
            passed: Vec::new(),
        };
        Ok((message, flags as i32))
    }

    /// Fails if the message names a network device, which would override the one that its socket is
    /// tied to.
    pub(super) fn check_device(&mut self) -> io::Result<()> {
        each_control(&mut self.control, |kind, data| {
            let device = match kind {
                (libc::IPPROTO_IP, libc::IP_PKTINFO) => data.first_chunk(),
                (libc::IPPROTO_IPV6, libc::IPV6_PKTINFO | libc::IPV6_2292PKTINFO) => {
                    data.get(16..).and_then(<[u8]>::first_chunk)
                }
                _ => None,
            };
            match device.map_or(0, |index| i32::from_ne_bytes(*index)) {
                0 | LOOPBACK_DEVICE => Ok(()),
                _ => Err(Errno::NETUNREACH.into()),
            }
        })
    }

    /// Makes the descriptors and the process that the message names those of the host.
    pub(super) fn adopt(&mut self, caller: &Caller) -> io::Result<()> {
        each_control(&mut self.control, |kind, data| {
            let numbers = data.as_chunks_mut().0;
            match kind {
                (libc::SOL_SOCKET, libc::SCM_RIGHTS) => {
                    for number in numbers {
                        let copy = caller.take_descriptor(i32::from_ne_bytes(*number))?;
                        *number = copy.as_raw_fd().to_ne_bytes();
                        self.passed.push(copy);
                    }
                }
                (libc::SOL_SOCKET, libc::SCM_CREDENTIALS) if !numbers.is_empty() => {
                    numbers[0] = std::process::id().to_ne_bytes();
                }
                _ => {}
            }
            Ok(())
        })
    }

    pub(super) fn send(&self, socket: &OwnedFd, flags: i32) -> io::Result<usize> {
        let data = libc::iovec {
            iov_base: self.data.as_ptr().cast_mut().cast(),
            iov_len: self.data.len(),
        };
        let address = &self.address.bytes;
        // The data is gone after the call, so the kernel has to copy it.
        let flags = (flags | libc::MSG_NOSIGNAL) & !libc::MSG_ZEROCOPY;
        // SAFETY: each pointer and length describe a buffer that outlives the call, which only reads.
        let sent = unsafe {
            let mut header: libc::msghdr = std::mem::zeroed();
            if !address.is_empty() {
                (header.msg_name, header.msg_namelen) =
                    (address.as_ptr().cast_mut().cast(), address.len() as _);
            }
            (header.msg_iov, header.msg_iovlen) = ((&raw const data).cast_mut(), 1);
            header.msg_control = self.control.as_ptr().cast_mut().cast();
            header.msg_controllen = self.control.len() as _;
            libc::sendmsg(socket.as_raw_fd(), &raw const header, flags)
        };
        usize::try_from(sent).map_err(|_| io::Error::last_os_error())
    }
}

/// Calls `visit` with the level, the type and the data of each control message.
fn each_control(
    mut rest: &mut [u8],
    mut visit: impl FnMut((i32, i32), &mut [u8]) -> io::Result<()>,
) -> io::Result<()> {
    while rest.len() >= CONTROL_HEADER_BYTES {
        let number = |at: usize| {
            rest[at..]
                .first_chunk()
                .map_or(0, |it| i32::from_ne_bytes(*it))
        };
        let kind = (number(WORD), number(WORD + size_of::<i32>()));
        let length = rest.first_chunk().map_or(0, |it| usize::from_ne_bytes(*it));
        visit(
            kind,
            rest.get_mut(CONTROL_HEADER_BYTES..length)
                .ok_or(Errno::INVAL)?,
        )?;
        let next = length.next_multiple_of(WORD).min(rest.len());
        rest = &mut rest[next..];
    }
    Ok(())
}
