//! What the sandbox asks about a command's connections, and what it reports having refused.

use std::collections::{BTreeSet, HashMap};
use std::io;
use std::net::{SocketAddr, TcpListener};
use std::os::fd::OwnedFd;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};
use std::time::SystemTime;

use crate::base::lock;

/// A scan of addresses must not fill the host's memory.
const MAX_REFUSALS: usize = 64;

/// Decides where a command's connections go while the network is restricted.
#[cfg_attr(not(target_os = "linux"), allow(dead_code))]
pub trait Gateway: Send + Sync {
    /// Whether the command's own socket, which is tied to this machine, may go to `address`.
    fn is_direct(&self, address: SocketAddr, transport: Transport) -> bool;

    /// Returns a connected socket that takes the place of the command's. It may wait for a person.
    fn connect(&self, address: SocketAddr, transport: Transport) -> io::Result<OwnedFd>;

    /// Reports a datagram that was not sent.
    fn refused_datagram(&self, address: SocketAddr, payload: &[u8]);

    /// The loopback port that the command's proxy variables name, if it has any.
    fn proxy_port(&self) -> Option<u16>;

    /// Also serves the proxy on `listener`, which lies in the command's private network.
    fn serve_proxy(&self, listener: TcpListener) -> io::Result<()>;
}

#[derive(Clone, Copy, PartialEq)]
#[cfg_attr(not(target_os = "linux"), allow(dead_code))]
pub enum Transport {
    Tcp,
    Udp,
}

/// The host's side of one command's sockets.
#[derive(Clone, Default)]
#[cfg_attr(not(target_os = "linux"), allow(dead_code))]
pub struct Connections {
    pub gateway: Option<Arc<dyn Gateway>>,
    pub own_sockets: Arc<OwnSockets>,
    pub refusals: Arc<Refusals>,
}

/// The Unix sockets that sandboxed commands have bound, each with the time of that.
#[derive(Debug, Default)]
#[cfg_attr(not(target_os = "linux"), allow(dead_code))]
pub struct OwnSockets(pub(super) Mutex<HashMap<SocketName, SystemTime>>);

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[cfg_attr(not(target_os = "linux"), allow(dead_code))]
pub(super) enum SocketName {
    Path(PathBuf),
    Abstract(Vec<u8>),
}

#[derive(Default)]
pub struct Refusals(Mutex<BTreeSet<Refusal>>);

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[cfg_attr(not(target_os = "linux"), allow(dead_code))]
pub enum Refusal {
    /// A name or an address that no rule allows.
    Host(String),
    /// A host that a person did not allow when asked.
    Declined(String),
    /// A destination that no list of hosts can open, such as a datagram's.
    Unroutable(String),
    /// A socket's path, or `@` and its abstract name.
    Socket(String),
}

impl Refusals {
    pub fn add(&self, refusal: Refusal) {
        let mut all = lock(&self.0);
        if all.len() < MAX_REFUSALS {
            all.insert(refusal);
        }
    }

    pub fn all(&self) -> Vec<Refusal> {
        lock(&self.0).iter().cloned().collect()
    }
}
