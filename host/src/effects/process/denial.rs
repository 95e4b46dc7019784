//! Recognises a failure that the sandbox probably caused, and names the setting that lifts it.

use std::fmt;
use std::path::{Path, PathBuf};

use super::environment::Environment;
use super::secrets::{SecretFile, SecretKind};
use super::{CommandSpec, ProcessOutput, Sandbox, private_caches};
use crate::base::{first_few, normalized};
use crate::effects::platform::{Network, Refusal, SandboxPaths};

/// 128 + SIGSYS, with which seccomp ends a program built for another architecture.
const KILLED_BY_FILTER: i32 = 159;
const MAX_NAMED: usize = 5;

const READ_ONLY_SIGNS: &[&str] = &["read-only file system", "erofs"];
/// Git prints these messages without a cause.
const GIT_SIGNS: &[&str] = &[
    "could not write index",
    "unable to write new index",
    "unable to write new_index",
    "cannot save the current",
    "index.lock",
];
const FILE_SIGNS: &[&str] = &[
    "permission denied",
    "eacces",
    "operation not permitted",
    "eperm",
    "accessdenied",
];
const NETWORK_SIGNS: &[&str] = &[
    "network is unreachable",
    "enetunreach",
    "connection refused",
    "econnrefused",
    "could not resolve",
    "couldn't resolve",
    "couldn't connect",
    "failed to connect",
    "name resolution",
    "eai_again",
    "enotfound",
    "dns error",
    "dial tcp",
    "name or service not known",
    "unknownhost",
];

const PRIVILEGE_SIGNS: &[&str] = &[
    "no new privileges",
    "snap-confine",
    "cannot create transient scope",
];
/// Seatbelt's launcher begins its own errors so.
const LAUNCHER_SIGNS: &[&str] = &["sandbox-exec: "];
const LOGIN_SIGNS: &[&str] = &[
    "e401",
    "401 unauthorized",
    "401 client error",
    "status code: 401",
    "got 401",
    "http 401",
    "_401",
];

/// What the sandbox withheld from a command that failed, as far as its output shows that.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Cause {
    /// A shared cache lacked something. The same command now gets a cache that it can fill.
    Cache,
    /// A file, a socket or a privilege, which the command would have outside the sandbox.
    Access,
    Host,
    Secret,
}

pub(super) struct Denial {
    /// `None` if nothing shows that it made the command fail.
    pub(super) cause: Option<Cause>,
    advice: String,
}

pub(super) struct Failure<'a> {
    pub(super) sandbox: &'a Sandbox,
    pub(super) command: &'a CommandSpec<'a>,
    pub(super) allowed: &'a SandboxPaths,
    pub(super) environment: &'a Environment,
    pub(super) refusals: Vec<Refusal>,
    /// The names of the variables that the command did not get.
    pub(super) withheld: &'a [String],
}

struct Output {
    text: String,
    lowercase: String,
}

impl fmt::Display for Denial {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match self.cause {
            Some(Cause::Access | Cause::Host | Cause::Secret) => {
                write!(
                    formatter,
                    "the sandbox may have caused this failure: {}",
                    self.advice
                )
            }
            Some(Cause::Cache) | None => write!(formatter, "sandbox: {}", self.advice),
        }
    }
}

impl Output {
    fn line_with(&self, signs: &[&str]) -> Option<&str> {
        let at = signs.iter().find_map(|sign| self.lowercase.find(sign))?;
        let start = self.text[..at].rfind('\n').map_or(0, |newline| newline + 1);
        self.text[start..].lines().next()
    }

    /// The first line that tells of a denied file. Cargo and uv name the path some lines before that.
    fn about_denied_file(&self) -> Option<&str> {
        let line = self
            .line_with(READ_ONLY_SIGNS)
            .or_else(|| self.line_with(FILE_SIGNS))?;
        let at = self.text.find(line)?;
        let lead = self.text[..at]
            .rsplit("error:")
            .next()
            .filter(|it| it.contains("Caused by") || line.contains("Caused by"));
        Some(&self.text[at - lead.map_or(0, str::len)..at + line.len()])
    }
}

impl Failure<'_> {
    pub(super) fn explain(&self, finished: &ProcessOutput) -> Vec<Denial> {
        let has_failed = finished.exit_code != 0;
        if !has_failed && self.refusals.is_empty() {
            return Vec::new();
        }
        let text = format!("{}\n{}", finished.stderr, finished.stdout);
        let output = Output {
            lowercase: text.to_ascii_lowercase(),
            text,
        };
        let mut denials = self.refused_connections(&output);
        if has_failed {
            let has_socket = denials.iter().any(|it| it.cause == Some(Cause::Access));
            denials.extend(self.closed_place(finished, &output).filter(|_| !has_socket));
            denials.extend(self.withheld_secrets(&output));
        } else {
            denials.iter_mut().for_each(|denial| denial.cause = None);
        }
        // A model needs to hear it with each command, but a check runs many times.
        denials.retain(|it| {
            it.cause.is_some() || self.command.is_models || self.sandbox.memory.is_news(&it.advice)
        });
        denials
    }

    fn refused_connections(&self, output: &Output) -> Vec<Denial> {
        let (mut hosts, mut declined, mut unroutable, mut sockets) =
            (Vec::new(), Vec::new(), Vec::new(), Vec::new());
        for refusal in &self.refusals {
            match refusal {
                // A look-up that fails is tried again with each search domain at its end.
                Refusal::Host(host)
                    if hosts
                        .iter()
                        .any(|it: &&String| host.starts_with(&format!("{it}."))) => {}
                Refusal::Host(host) => hosts.push(host),
                Refusal::Declined(host) => declined.push(host),
                Refusal::Unroutable(place) => unroutable.push(place),
                Refusal::Socket(socket) => sockets.push(socket),
            }
        }
        let denial = |names: Vec<&String>, cause, signs, advice: &dyn Fn(&str, &str) -> String| {
            let shows = names.iter().any(|name| output.text.contains(*name))
                || output.line_with(signs).is_some();
            let advice = advice(&first_few(&names, MAX_NAMED), names.first()?);
            Some(Denial {
                cause: shows.then_some(cause),
                advice,
            })
        };
        let denials = [
            denial(hosts, Cause::Host, NETWORK_SIGNS, &|all, first| {
                format!(
                    "it refused {all}; add \"{first}\" to sandbox.allowedHosts, or pass --allow-host {first}"
                )
            }),
            denial(declined, Cause::Host, NETWORK_SIGNS, &|all, _| {
                format!(
                    "the user did not allow {all}; sandbox.allowedHosts lists the hosts that need no question"
                )
            }),
            denial(unroutable, Cause::Host, NETWORK_SIGNS, &|all, _| {
                format!("it refused {all}, which only sandbox.network: true opens")
            }),
            denial(sockets, Cause::Access, FILE_SIGNS, &|all, first| {
                format!("it closes the socket {all}; add \"{first}\" to sandbox.sockets")
            }),
        ];
        denials.into_iter().flatten().collect()
    }

    fn withheld_secrets(&self, output: &Output) -> Option<Denial> {
        let is_named = |name: &&String| {
            output.text.contains(*name) || self.command.argv.iter().any(|it| it.contains(*name))
        };
        let named = Vec::from_iter(self.withheld.iter().filter(is_named));
        if named.is_empty() && !self.command.has_logins() && output.line_with(LOGIN_SIGNS).is_some()
        {
            let remedy = if self.sandbox.is_trusted {
                "run the install by itself first"
            } else {
                "see `brass-agent trust`"
            };
            let advice = format!(
                "only an install command of a trusted repository gets your registry logins; {remedy}"
            );
            return Some(Denial {
                cause: Some(Cause::Secret),
                advice,
            });
        }
        let cause = (!named.is_empty()).then_some(Cause::Secret);
        let names = if named.is_empty() {
            self.withheld.iter().collect()
        } else {
            named
        };
        let advice = format!(
            "it withheld {}; to pass one, add its name to sandbox.env, as in \"{}\"",
            first_few(&names, MAX_NAMED),
            names.first()?
        );
        // Most failures have nothing to do with them, so a mere guess is made once.
        (cause.is_some() || self.sandbox.memory.is_news(&format!("guess {advice}")))
            .then_some(Denial { cause, advice })
    }

    fn closed_place(&self, finished: &ProcessOutput, output: &Output) -> Option<Denial> {
        let allowed = self.allowed;
        let denied = output.about_denied_file();
        let is_named = |path: &&PathBuf| {
            denied.is_some() && path.to_str().is_some_and(|path| output.text.contains(path))
        };
        let mut cause = Cause::Access;
        let advice = if finished.exit_code == KILLED_BY_FILTER {
            "it runs only programs built for this machine's own architecture".to_owned()
        } else if output.line_with(LAUNCHER_SIGNS).is_some() {
            "the program could not start in it, as happens to one with a sandbox of its own; turn that one off, or pass --no-sandbox".to_owned()
        } else if output.line_with(PRIVILEGE_SIGNS).is_some() || self.is_snap(output) {
            "no program gains privileges in it, as sudo and snaps need to; install the tool another way, or pass --no-sandbox".to_owned()
        } else if !self.sandbox.is_trusted && self.switches_cache(output) {
            cause = Cause::Cache;
            "an untrusted repository cannot add to a shared package cache, so it now has one of its own; run the command again".to_owned()
        } else if let Some(path) = allowed.hidden.iter().find(is_named) {
            format!(
                "it hides {}; naming a credential's path in sandbox.readable opens it",
                path.display()
            )
        } else if let Some(git) = allowed.read_only.iter().find(|it| it.is_dir())
            && (output.line_with(GIT_SIGNS).is_some()
                || output
                    .line_with(READ_ONLY_SIGNS)
                    .or_else(|| {
                        output
                            .line_with(FILE_SIGNS)
                            .filter(|it| it.contains(".git/"))
                    })
                    .is_some_and(|line| line.contains(".git")))
        {
            format!(
                "only a model's approved `git` command may write to git, and never its config or hooks; \
                 adding {} to sandbox.writable opens it",
                git.display()
            )
        } else if allowed.network == Network::Closed && output.line_with(NETWORK_SIGNS).is_some() {
            cause = Cause::Host;
            "the network is off; set sandbox.network to true".to_owned()
        } else if let Some(advice) = self.advice_for_paths(denied?) {
            advice
        } else if allowed.network == Network::Closed {
            let advice =
                "if the command needs the network, which is off, set sandbox.network to true";
            return Some(Denial {
                cause: None,
                advice: advice.to_owned(),
            });
        } else {
            let advice = "if the command needs a folder outside the repository, add it to sandbox.readable or sandbox.writable";
            return Some(Denial {
                cause: None,
                advice: advice.to_owned(),
            });
        };
        Some(Denial {
            cause: Some(cause),
            advice,
        })
    }

    fn is_snap(&self, output: &Output) -> bool {
        let program = |name: &String| self.environment.find_program(name, self.command.directory);
        output.line_with(FILE_SIGNS).is_some()
            && self
                .command
                .programs
                .iter()
                .filter_map(program)
                .any(|it| it.starts_with("/snap"))
    }

    /// Maven reports a folder that it could not make as a file that is missing.
    fn switches_cache(&self, output: &Output) -> bool {
        let missing = output
            .text
            .lines()
            .filter(|line| line.contains("Could not transfer") || line.contains("Failed to write"));
        let denied = output.text.lines().filter(|line| {
            FILE_SIGNS
                .iter()
                .any(|sign| line.to_ascii_lowercase().contains(sign))
        });
        let lines = Vec::from_iter(missing.chain(denied).chain(output.about_denied_file()));
        private_caches::switch_if_lacking(self.sandbox, self.environment, &lines.join("\n"))
    }

    /// Goes by the last path in `lines` that is not open.
    fn advice_for_paths(&self, lines: &str) -> Option<String> {
        const DELIMITERS: [char; 11] = [' ', '\n', '\'', '"', '`', '‘', '’', ':', ',', '(', ')'];
        let allowed = self.allowed;
        let is_below =
            |folders: &[PathBuf], path: &Path| folders.iter().any(|it| path.starts_with(it));
        let mut words = lines
            .rsplit(DELIMITERS)
            .filter(|word| !word.is_empty() && !word.starts_with("//"));
        words.find_map(|word| {
            let path = normalized(&self.command.directory.join(word));
            if allowed.covers.iter().any(|cover| cover.file == path && cover.stand_in.is_none()) {
                let is_denied = |it: &SecretFile| it.path == path && it.kind == SecretKind::Denied;
                return Some(if self.command.hidden_secrets.iter().any(is_denied) {
                    format!("{word} is kept from the model by a Read rule or permissions.read")
                } else {
                    format!("{word} is a private key; add \"{}\" to sandbox.readable", path.display())
                });
            }
            let link = || path.ancestors().find(|part| part.is_symlink());
            let (real, shown) = match link().filter(|_| allowed.is_below_writable(&path)) {
                Some(link) => {
                    let target = link.canonicalize().ok()?;
                    (target.clone(), format!("{}, where {} leads,", target.display(), link.display()))
                }
                None => (path.clone(), format!("{} or its folder", path.display())),
            };
            if !word.contains('/') || allowed.is_below_writable(&real) {
                return None;
            }
            let is_unreadable = real.exists() && is_below(&allowed.closed, &real) && !is_below(&allowed.readable, &real);
            Some(if is_unreadable {
                format!("add {shown} to sandbox.readable, or to sandbox.writable if it is written")
            } else if !self.sandbox.is_trusted && self.command.needs.caches.iter().any(|it| word.contains(it.trim_start_matches('~'))) {
                format!("only a trusted repository writes to a shared cache; run `brass-agent trust`, or add {shown} to sandbox.writable")
            } else {
                format!("add {shown} to sandbox.writable")
            })
        })
    }
}
