//! A policy in Seatbelt's profile language.
//!
//! Of the rules that match, the last one decides, except that a rule for one operation outranks a
//! rule with `*`. So each kind of access is always named by the same operations here.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use crate::effects::platform::{Network, SandboxPaths};

const BASE: &str = include_str!("base.sb");
/// A clone or a hard link is another name for a file, which the rules for its own would not follow.
const READ: &str = "file-read* file-clone";
const WRITE: &str = "file-write* file-link";

/// Go, pip and others have the system check a certificate, and ask it for the proxy.
const TLS_CLIENTS: &str = r#"(allow mach-lookup
  (global-name "com.apple.trustd")
  (global-name "com.apple.trustd.agent")
  (global-name "com.apple.SystemConfiguration.configd"))
(allow system-socket (require-all (socket-domain AF_SYSTEM) (socket-protocol 2)))
"#;
/// Names cannot be looked up, since a query would carry data out. Every connection has a local
/// address, so `network-outbound` must go by the remote one.
const LOOPBACK: &str = r#"(allow network-bind network-inbound (local ip "localhost:*"))
(allow network-outbound (remote ip "localhost:*"))
"#;
const ALL_HOSTS: &str = r#"(allow network-bind network-inbound (local ip "*:*"))
(allow network-outbound (remote ip "*:*"))
(allow network-outbound (literal "/private/var/run/mDNSResponder"))
(allow mach-lookup
  (global-name "com.apple.dnssd.service")
  (global-name "com.apple.SystemConfiguration.DNSConfiguration"))
"#;

/// The text names each path by a parameter, so no file name can be read as a rule.
pub struct Profile {
    pub text: String,
    paths: Vec<PathBuf>,
}

impl Profile {
    /// `closed_ports` are those of this machine that a restricted command may not reach.
    pub fn of(allowed: &SandboxPaths, closed_ports: &[u16]) -> Self {
        let mut profile = Self {
            text: BASE.to_owned(),
            paths: Vec::new(),
        };
        profile.add_reading(allowed);
        profile.add_writing(allowed);
        profile.add_network(allowed.network, closed_ports);
        profile.add_sockets(allowed);
        profile
    }

    pub fn parameters(&self) -> impl Iterator<Item = (String, &Path)> {
        (self.paths.iter().enumerate()).map(|(at, path)| (parameter_name(at), path.as_path()))
    }

    fn add_reading(&mut self, allowed: &SandboxPaths) {
        let closed = allowed.closed.iter().map(|path| (path, false));
        let open = allowed.readable.iter().chain(&allowed.writable);
        let mut places = Vec::from_iter(closed.chain(open.map(|path| (path, true))));
        // Closed and open folders lie inside each other, and the innermost decides.
        places.sort();
        for (path, is_open) in places {
            let action = if is_open { "allow" } else { "deny" };
            self.add(&format!("{action} {READ}"), "(subpath PATH)", path);
        }
        for path in &allowed.listable {
            let folders = "(require-all (vnode-type DIRECTORY) (subpath PATH))";
            self.add("allow file-read*", folders, path);
        }
        for path in &allowed.hidden {
            self.add(&format!("deny {READ}"), "(subpath PATH)", path);
        }
        for cover in &allowed.covers {
            // No file can be read in place of another. Tools such as git go on without settings
            // that are missing, and stop at settings that are forbidden.
            let filter = match cover.stand_in {
                Some(_) => "(with errno ENOENT) (subpath PATH)",
                None => "(subpath PATH)",
            };
            self.add(&format!("deny {READ}"), filter, &cover.file);
        }
        // A path is resolved through the closed folders above it.
        self.text += "(allow file-read-metadata)\n";
    }

    fn add_writing(&mut self, allowed: &SandboxPaths) {
        for path in &allowed.writable {
            self.add(&format!("allow {WRITE}"), "(subpath PATH)", path);
        }
        for path in protected(allowed) {
            self.add(&format!("deny {WRITE}"), "(subpath PATH)", path);
        }
        // Rules go by path. Renaming a folder would take a protected file out of its rule, and a
        // link in a writable folder's place would lead the next command's rule elsewhere.
        let named = protected(allowed).chain(&allowed.writable);
        let folders = named.flat_map(|path| path.ancestors());
        for path in BTreeSet::from_iter(folders.filter(|it| allowed.is_below_writable(it))) {
            let folder = "(require-all (vnode-type DIRECTORY) (literal PATH))";
            self.add("deny file-write-unlink", folder, path);
        }
    }

    fn add_network(&mut self, network: Network, closed_ports: &[u16]) {
        match network {
            Network::Closed => {}
            Network::Open => self.text.extend([TLS_CLIENTS, ALL_HOSTS]),
            Network::Restricted => {
                self.text.extend([TLS_CLIENTS, LOOPBACK]);
                for port in closed_ports {
                    self.text +=
                        &format!("(deny network-outbound (remote ip \"localhost:{port}\"))\n");
                }
            }
        }
    }

    /// The shared temporary folders hold the user's agents and terminals, so no socket is open there.
    fn add_sockets(&mut self, allowed: &SandboxPaths) {
        const REMOTE: &str = "(remote unix-socket (subpath PATH))";
        let serve = "allow network-bind network-inbound";
        for path in &allowed.writable {
            self.add(serve, "(local unix-socket (subpath PATH))", path);
        }
        self.add("allow network-outbound", REMOTE, &allowed.repository);
        for path in allowed.hidden.iter().chain(&allowed.read_only) {
            self.add("deny network-outbound", REMOTE, path);
        }
        // A relative name is that of an abstract socket, which only Linux has.
        for path in allowed.sockets.iter().filter(|path| path.is_absolute()) {
            self.add("allow network-outbound", REMOTE, path);
        }
    }

    /// Adds a rule, with `path` in place of the word PATH in `filter`.
    fn add(&mut self, action: &str, filter: &str, path: &Path) {
        let known = self.paths.iter().position(|it| it == path);
        let at = known.unwrap_or(self.paths.len());
        self.paths.extend(known.is_none().then(|| path.to_owned()));
        let filter = filter.replace("PATH", &format!("(param \"{}\")", parameter_name(at)));
        self.text += &format!("({action} {filter})\n");
    }
}

fn protected(allowed: &SandboxPaths) -> impl Iterator<Item = &PathBuf> {
    let covered = allowed.covers.iter().map(|cover| &cover.file);
    (allowed.read_only.iter().chain(&allowed.hidden)).chain(covered)
}

fn parameter_name(at: usize) -> String {
    format!("P{at}")
}
