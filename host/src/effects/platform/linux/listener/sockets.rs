//! Keeps a command's sockets to this machine, to the gateway's hosts and to its own Unix sockets.
//!
//! Each internet socket is made by the host and tied to the loopback device, which only root could undo.
//! Each destination is judged, and the host then makes the call on its copy of the socket. Where it
//! cannot take such a copy, as under Docker's default profile, the kernel makes the judged call.

use std::io;
use std::mem::offset_of;
use std::os::fd::{AsRawFd, FromRawFd, OwnedFd};
use std::os::linux::net::SocketAddrExt;
use std::os::unix::fs::FileTypeExt;
use std::os::unix::net::{self, UnixDatagram, UnixListener};
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, SystemTime};

use rustix::fs::{OFlags, fcntl_getfl};
use rustix::io::Errno;
use seccompiler::SeccompCmpArgLen::{Dword, Qword};
use seccompiler::{BackendError, SeccompCmpOp, SeccompCondition, SeccompRule};

use super::addresses::Address;
use super::checked;
use super::messages::Message;
use super::reply::{Answer, Reply};
use super::{Caller, Rules};
use crate::base::lock;
use crate::effects::platform::connections::SocketName;
use crate::effects::platform::{Connections, Refusal, SandboxPaths, Transport};

/// The services that the C library asks about users and groups.
const USER_DATABASES: &[&str] = &["/run/systemd/userdb", "/var/lib/sss/pipes/nss"];
/// The C library tries these by itself and does well without, so their refusal explains no failure.
const OPTIONAL_SERVICES: &[&str] = &[
    "/run/nscd",
    "/run/systemd/resolve",
    "/run/systemd/journal",
    "/run/avahi-daemon",
    "/dev/log",
];
/// A file's times come from a clock that lags by up to this much.
const CLOCK_TICK: Duration = Duration::from_millis(20);

pub struct SocketGuard {
    connections: Connections,
    /// The user's sockets, and folders of them, that are open.
    open: Vec<PathBuf>,
    makes_calls: bool,
    /// Whether any process has shared its descriptors with another, as threads do.
    has_shared_descriptors: AtomicBool,
}

/// A caller's socket.
struct Socket {
    /// `None` for one that is not an internet socket.
    transport: Option<Transport>,
    /// The host's copy, if the host makes the calls.
    copy: Option<OwnedFd>,
}

impl SocketGuard {
    pub fn new(allowed: &SandboxPaths, connections: Connections, makes_calls: bool) -> Self {
        let databases = USER_DATABASES.iter().map(PathBuf::from);
        Self {
            connections,
            open: allowed.sockets.iter().cloned().chain(databases).collect(),
            makes_calls,
            has_shared_descriptors: AtomicBool::new(false),
        }
    }

    pub(super) fn rules(&self, password: u64) -> Result<Rules, BackendError> {
        let when = |index, length, operator, value| {
            SeccompRule::new(vec![SeccompCondition::new(index, length, operator, value)?])
        };
        let mut rules = Rules::from([
            (libc::SYS_connect, Vec::new()),
            (libc::SYS_bind, Vec::new()),
        ]);
        if self.connections.gateway.is_some() {
            let family = |family: i32| when(0, Dword, SeccompCmpOp::Eq, family as u64);
            let sharing = SeccompCmpOp::MaskedEq((libc::CLONE_FILES | libc::CLONE_THREAD) as u64);
            rules.extend([
                (
                    libc::SYS_socket,
                    vec![family(libc::AF_INET)?, family(libc::AF_INET6)?],
                ),
                (libc::SYS_sendto, vec![when(4, Qword, SeccompCmpOp::Ne, 0)?]),
                (
                    libc::SYS_sendmsg,
                    vec![when(3, Qword, SeccompCmpOp::Ne, password)?],
                ),
                (libc::SYS_sendmmsg, Vec::new()),
                (
                    libc::SYS_clone,
                    vec![when(0, Dword, sharing, libc::CLONE_FILES as u64)?],
                ),
                (libc::SYS_clone3, Vec::new()),
            ]);
        }
        Ok(rules)
    }

    /// Returns `None` for a call that has nothing to do with sockets.
    pub(super) fn answer(&self, caller: &Caller) -> Option<Answer> {
        Some(match caller.call {
            libc::SYS_socket => open_tied_to_loopback(caller),
            libc::SYS_connect => self.connect(caller),
            libc::SYS_sendto | libc::SYS_sendmsg | libc::SYS_sendmmsg => self.send(caller),
            libc::SYS_bind => {
                self.note_own_socket(caller);
                Ok(Reply::Proceed)
            }
            libc::SYS_clone => {
                self.has_shared_descriptors.store(true, Ordering::Relaxed);
                Ok(Reply::Proceed)
            }
            // Its flags lie in memory. Programs fall back on `clone`.
            libc::SYS_clone3 => Err(Errno::NOSYS.into()),
            _ => return None,
        })
    }

    fn connect(&self, caller: &Caller) -> Answer {
        let [number, pointer, length, ..] = caller.arguments;
        let (number, socket) = (number as i32, self.socket(caller)?);
        let mut address = Address::read(caller, pointer, length as u32)?;
        match (socket.transport, &self.connections.gateway) {
            (None, _) => address = self.admit_unix(caller, address)?,
            (Some(_), None) => {}
            // This undoes a datagram socket's `connect`.
            (Some(Transport::Udp), _) if address.family() == Some(libc::AF_UNSPEC) => {}
            (Some(transport), Some(gateway)) => {
                let to = address.internet().ok_or(Errno::AFNOSUPPORT)?;
                if !gateway.is_direct(to, transport) {
                    let (gateway, flags) = (Arc::clone(gateway), caller.flags_of(number)?);
                    return Reply::of(true, move || {
                        let file = gateway.connect(to, transport)?;
                        rustix::io::ioctl_fionbio(&file, flags.contains(OFlags::NONBLOCK))?;
                        let closes_on_exec = flags.contains(OFlags::CLOEXEC);
                        Ok(Reply::Replace {
                            number,
                            file,
                            closes_on_exec,
                        })
                    });
                }
            }
        }
        let Some(copy) = socket.copy else {
            return Ok(Reply::Proceed);
        };
        Reply::of(blocks(&copy), move || {
            let (address, length) = (&address, address.bytes.len() as libc::socklen_t);
            // SAFETY: the address has that length, and outlives the call.
            checked(unsafe {
                libc::connect(copy.as_raw_fd(), address.bytes.as_ptr().cast(), length)
            })?;
            Ok(Reply::Value(0))
        })
    }

    /// Of several messages only the first is sent, which `sendmmsg` is free to do.
    fn send(&self, caller: &Caller) -> Answer {
        let is_batch = caller.call == libc::SYS_sendmmsg;
        if is_batch && caller.arguments[2] as u32 == 0 {
            return Ok(Reply::Value(0));
        }
        // No address moves a Unix stream, and its receiver may ask which process sent a message. The
        // kernel can make such a call if nobody can swap the descriptor meanwhile.
        if !self.has_shared_descriptors.load(Ordering::Relaxed)
            && caller.has_one_thread()
            && caller.is_unix_stream(caller.arguments[0] as i32)
        {
            return Ok(Reply::Proceed);
        }
        let socket = self.socket(caller)?;
        let (mut message, flags) = Message::read(caller)?;
        message.check_device()?;
        match (socket.transport, &self.connections.gateway) {
            _ if message.address.bytes.is_empty() => {}
            (Some(transport), Some(gateway)) => {
                let to = message.address.internet().ok_or(Errno::AFNOSUPPORT)?;
                if !gateway.is_direct(to, transport) {
                    gateway.refused_datagram(to, &message.data);
                    return Err(Errno::NETUNREACH.into());
                }
            }
            _ => message.address = self.admit_unix(caller, std::mem::take(&mut message.address))?,
        }
        let Some(copy) = socket.copy else {
            let has_more = is_batch && caller.arguments[2] as u32 > 1;
            return if has_more {
                self.judge_next(caller)
            } else {
                Ok(Reply::Proceed)
            };
        };
        message.adopt(caller)?;
        let caller = *caller;
        Reply::of(
            flags & libc::MSG_DONTWAIT == 0 && blocks(&copy),
            move || {
                let sent = message.send(&copy, flags)?;
                if is_batch {
                    let length = caller.arguments[1] + offset_of!(libc::mmsghdr, msg_len) as u64;
                    caller.write_bytes(length, &(sent as u32).to_ne_bytes())?;
                }
                Ok(Reply::Value(if is_batch { 1 } else { sent }))
            },
        )
    }

    /// The kernel sends all of a batch, so each further message is judged as a call of its own.
    fn judge_next(&self, caller: &Caller) -> Answer {
        let mut next = *caller;
        let count = (caller.arguments[2] as u32).min(libc::UIO_MAXIOV as u32);
        next.arguments[2] = 1;
        for _ in 1..count {
            next.arguments[1] += size_of::<libc::mmsghdr>() as u64;
            self.send(&next)?;
        }
        Ok(Reply::Proceed)
    }

    fn socket(&self, caller: &Caller) -> io::Result<Socket> {
        let number = caller.arguments[0] as i32;
        let copy = self
            .makes_calls
            .then(|| caller.take_descriptor(number))
            .transpose()?;
        let protocol = match &copy {
            Some(copy) => Caller::own().protocol_of(copy.as_raw_fd()),
            None => caller.protocol_of(number),
        };
        let transport = match protocol?.trim_end_matches("v6") {
            "TCP" | "MPTCP" => Some(Transport::Tcp),
            "UDP" => Some(Transport::Udp),
            _ => None,
        };
        Ok(Socket { transport, copy })
    }

    /// A name that is free when a command binds it is that command's own.
    fn note_own_socket(&self, caller: &Caller) -> Option<()> {
        let [_, pointer, length, ..] = caller.arguments;
        let name = match Address::read(caller, pointer, length as u32).ok()?.unix()? {
            SocketName::Path(path) => SocketName::Path(caller.real_path_of_new(&path).ok()?),
            SocketName::Abstract(name) => {
                let address = net::SocketAddr::from_abstract_name(&name).ok()?;
                UnixListener::bind_addr(&address)
                    .ok()
                    .zip(UnixDatagram::bind_addr(&address).ok())?;
                SocketName::Abstract(name)
            }
        };
        lock(&self.connections.own_sockets.0)
            .entry(name)
            .or_insert_with(SystemTime::now);
        Some(())
    }

    /// Fails for a Unix socket of the user's. The result leads to the socket that was judged.
    fn admit_unix(&self, caller: &Caller, address: Address) -> io::Result<Address> {
        let bound_at = |name: &SocketName| lock(&self.connections.own_sockets.0).get(name).copied();
        let shown = match address.unix() {
            None => return Ok(address),
            Some(SocketName::Abstract(name)) => {
                let shown = format!("@{}", String::from_utf8_lossy(&name));
                if self.open.contains(&PathBuf::from(&shown))
                    || bound_at(&SocketName::Abstract(name)).is_some()
                {
                    return Ok(address);
                }
                shown
            }
            Some(SocketName::Path(path)) => {
                let (file, real) = caller.locate(&path)?;
                let status = file.metadata()?;
                if !status.file_type().is_socket() {
                    return Err(Errno::CONNREFUSED.into());
                }
                // An older socket has been moved to the name that the command bound.
                let is_own = bound_at(&SocketName::Path(real.clone())).is_some_and(|bound| {
                    status
                        .created()
                        .ok()
                        .is_none_or(|born| born + CLOCK_TICK >= bound)
                });
                if is_own || self.open.iter().any(|open| real.starts_with(open)) {
                    return Ok(Address::of_file(file.into()));
                }
                if OPTIONAL_SERVICES
                    .iter()
                    .any(|service| real.starts_with(service))
                {
                    return Err(Errno::NOENT.into());
                }
                real.to_string_lossy().into_owned()
            }
        };
        self.connections.refusals.add(Refusal::Socket(shown));
        Err(Errno::ACCESS.into())
    }
}

fn open_tied_to_loopback(caller: &Caller) -> Answer {
    let [family, kind, protocol, ..] = caller.arguments.map(|it| it as i32);
    match (kind & !(libc::SOCK_NONBLOCK | libc::SOCK_CLOEXEC), protocol) {
        (libc::SOCK_STREAM, 0 | libc::IPPROTO_TCP) | (libc::SOCK_DGRAM, 0 | libc::IPPROTO_UDP) => {}
        _ => return Err(Errno::PROTONOSUPPORT.into()),
    }
    // SAFETY: the descriptor is new and ours, and the device's name has the given length.
    let file = unsafe {
        let socket = libc::socket(family, kind | libc::SOCK_CLOEXEC, protocol);
        checked(socket)?;
        let file = OwnedFd::from_raw_fd(socket);
        checked(libc::setsockopt(
            socket,
            libc::SOL_SOCKET,
            libc::SO_BINDTODEVICE,
            c"lo".as_ptr().cast(),
            2,
        ))?;
        file
    };
    Ok(Reply::Open {
        file,
        closes_on_exec: kind & libc::SOCK_CLOEXEC != 0,
    })
}

fn blocks(socket: &OwnedFd) -> bool {
    !fcntl_getfl(socket).is_ok_and(|flags| flags.contains(OFlags::NONBLOCK))
}
