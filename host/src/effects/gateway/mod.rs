//! The only way out of this machine for a sandboxed command.
//!
//! A program that knows of no proxy asks `names` for an address and connects to that. One that does
//! talks to `proxy`. Either way the host is judged here by its name, and `upstream` connects to it.
//! Nothing is started until a command needs it.

mod names;
mod proxy;
mod upstream;

use std::collections::HashMap;
use std::io;
use std::net::{IpAddr, Ipv4Addr, SocketAddr, TcpListener, TcpStream, UdpSocket};
use std::os::fd::OwnedFd;
use std::sync::{Arc, LazyLock, Mutex, OnceLock, Weak};

use rustix::io::Errno;
use tokio::task::AbortHandle;

pub use upstream::UserProxies;

use super::platform::{Gateway, Refusal, Refusals, Transport};
use super::runtime::BackgroundRuntime;
use crate::base::hosts::{Destination, HostPattern};
use crate::base::lock;
use names::{DNS_PORT, Names};

/// The ports of this machine's own resolver, which would pass any name on to the outside.
const RESOLVER_PORTS: [u16; 3] = [DNS_PORT, 853, 5355];

/// Asks a person whether a command may reach a host.
pub type AskAboutHost = Arc<dyn Fn(&str) -> bool + Send + Sync>;

/// Where commands may connect.
#[derive(Default)]
pub struct NetworkRules {
    pub hosts: Vec<HostPattern>,
    pub proxies: UserProxies,
    /// The user's own daemons on this machine, which act outside the sandbox.
    pub closed_ports: Vec<u16>,
}

/// One command's gateway.
pub struct CommandGateway {
    own: Weak<Self>,
    rules: Box<dyn Fn() -> Arc<NetworkRules> + Send + Sync>,
    /// Held while a person is asked, so that questions come one at a time.
    person: Mutex<Option<Person>>,
    can_ask: bool,
    refusals: Arc<Refusals>,
    names: Names,
    name_server: Mutex<Option<SocketAddr>>,
    proxy: Mutex<Option<SocketAddr>>,
    tasks: Mutex<Vec<AbortHandle>>,
    loaded_rules: OnceLock<Arc<NetworkRules>>,
}

struct Person {
    ask: AskAboutHost,
    answers: HashMap<String, bool>,
}

impl CommandGateway {
    /// `rules` is called when they are first needed.
    pub fn new(
        rules: impl Fn() -> Arc<NetworkRules> + Send + Sync + 'static,
        ask: Option<AskAboutHost>,
        refusals: Arc<Refusals>,
    ) -> Arc<Self> {
        Arc::new_cyclic(|own| Self {
            own: Weak::clone(own),
            rules: Box::new(rules),
            can_ask: ask.is_some(),
            person: Mutex::new(ask.map(|ask| Person {
                ask,
                answers: HashMap::new(),
            })),
            refusals,
            names: Names::default(),
            name_server: Mutex::default(),
            proxy: Mutex::default(),
            tasks: Mutex::default(),
            loaded_rules: OnceLock::new(),
        })
    }

    /// The address of the HTTP proxy, which starts with the first call.
    pub fn proxy(&self) -> io::Result<SocketAddr> {
        let mut address = lock(&self.proxy);
        if let Some(address) = *address {
            return Ok(address);
        }
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
        let bound = listener.local_addr()?;
        self.serve_proxy(listener)?;
        Ok(*address.insert(bound))
    }

    /// Ends all connections. It waits for the answer to a question that is open.
    pub fn close(&self) {
        lock(&self.person).take();
        lock(&self.tasks).drain(..).for_each(|task| task.abort());
    }

    fn rules(&self) -> &NetworkRules {
        self.loaded_rules.get_or_init(&self.rules)
    }

    fn spawn(&self, task: impl Future<Output: Send> + Send + 'static) -> io::Result<()> {
        let mut tasks = lock(&self.tasks);
        tasks.retain(|task| !task.is_finished());
        tasks.push(runtime()?.spawn(task).abort_handle());
        Ok(())
    }

    fn shared(&self) -> io::Result<Arc<Self>> {
        Ok(self.own.upgrade().ok_or(Errno::CONNABORTED)?)
    }

    /// Whether a rule allows `host`, on any port.
    fn knows(&self, host: &str) -> bool {
        let rules = self.rules();
        rules.hosts.iter().any(|it| it.has_host(host))
            || rules.proxies.addresses().any(|it| it.host == host)
    }

    /// Judges a destination, asks a person about a new one, and notes a refusal.
    fn admits(&self, to: &Destination) -> bool {
        let refusal = if is_here(to) {
            if !self.is_closed_port(to.port) {
                return true;
            }
            Refusal::Unroutable(to.to_string())
        } else if self.rules().hosts.iter().any(|pattern| pattern.matches(to)) {
            return true;
        } else {
            match lock(&self.person)
                .as_mut()
                .map(|person| person.allows(&to.host))
            {
                Some(true) => return true,
                Some(false) => Refusal::Declined(to.host.clone()),
                None => Refusal::Host(to.host.clone()),
            }
        };
        self.refusals.add(refusal);
        false
    }

    fn is_closed_port(&self, port: u16) -> bool {
        let rules = self.rules();
        RESOLVER_PORTS.contains(&port)
            || rules.closed_ports.contains(&port)
            || rules
                .proxies
                .addresses()
                .any(|it| it.port == port && is_here(&it))
    }
}

impl Person {
    fn allows(&mut self, host: &str) -> bool {
        *self
            .answers
            .entry(host.to_owned())
            .or_insert_with(|| (self.ask)(host))
    }
}

impl Gateway for CommandGateway {
    fn is_direct(&self, address: SocketAddr, transport: Transport) -> bool {
        let host = address.ip();
        let is_here = host.is_loopback()
            || host.is_unspecified()
            || (transport == Transport::Tcp && is_own_address(host));
        is_here && !self.is_closed_port(address.port())
    }

    fn connect(&self, address: SocketAddr, transport: Transport) -> io::Result<OwnedFd> {
        let to = self.names.destination(address);
        if transport == Transport::Udp {
            if to.port != DNS_PORT {
                // The C library connects to port 0 or 65535 only to learn a route, and sends nothing.
                if (1..u16::MAX).contains(&to.port) {
                    self.refusals
                        .add(Refusal::Unroutable(format!("{to} over UDP")));
                }
                return Err(Errno::NETUNREACH.into());
            }
            let socket = UdpSocket::bind((Ipv4Addr::LOCALHOST, 0))?;
            socket.connect(self.name_server()?)?;
            return Ok(socket.into());
        }
        let to = self.by_allowed_name(to);
        let is_users_proxy = |proxy: Destination| {
            proxy == to || (proxy.port == to.port && is_here(&proxy) && is_here(&to))
        };
        if self.rules().proxies.addresses().any(is_users_proxy) {
            return Ok(TcpStream::connect(self.proxy()?)?.into());
        }
        if to.port == DNS_PORT || !self.admits(&to) {
            return Err(Errno::NETUNREACH.into());
        }
        Ok(runtime()?
            .block_on(self.rules().proxies.connect(&to))?
            .into_std()?
            .into())
    }

    fn refused_datagram(&self, address: SocketAddr, payload: &[u8]) {
        self.refusals.add(
            match names::asked_in(payload).filter(|_| address.port() == DNS_PORT) {
                Some(name) if !self.knows(&name) => Refusal::Host(name),
                Some(name) => {
                    Refusal::Unroutable(format!("a name server of its own choice, for {name}"))
                }
                None => {
                    Refusal::Unroutable(format!("{} over UDP", self.names.destination(address)))
                }
            },
        );
    }

    fn proxy_port(&self) -> Option<u16> {
        lock(&self.proxy).map(|address| address.port())
    }

    fn serve_proxy(&self, listener: TcpListener) -> io::Result<()> {
        listener.set_nonblocking(true)?;
        self.spawn(proxy::serve(self.shared()?, listener))
    }
}

fn is_here(to: &Destination) -> bool {
    to.is_this_machine() || to.host.parse().is_ok_and(is_own_address)
}

/// Java, for one, connects to the address of the machine's name.
fn is_own_address(host: IpAddr) -> bool {
    let source = |socket: UdpSocket| socket.connect((host, 9)).and_then(|()| socket.local_addr());
    UdpSocket::bind((host, 0))
        .and_then(source)
        .is_ok_and(|it| it.ip() == host && !host.is_multicast())
}

fn runtime() -> io::Result<&'static BackgroundRuntime> {
    static RUNTIME: LazyLock<io::Result<BackgroundRuntime>> =
        LazyLock::new(BackgroundRuntime::start);
    RUNTIME.as_ref().map_err(|error| error.kind().into())
}
