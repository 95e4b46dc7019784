//! What a stack's tools need from the network and from the home folder.

use super::Words;

pub struct Access {
    pub registries: &'static [Registries],
    /// How the names of the variables begin that choose a registry or hold its login, in upper case.
    pub registry_variables: Words,
    /// The first words of the commands that only fetch and install packages. A final `*` is any text.
    pub install_commands: Words,
    /// Files of logins that those commands get in a trusted repository.
    pub logins: Words,
    /// Where compilers and version managers are installed. A variable may hold a list.
    pub toolchains: Words,
    /// The user's further settings files, which may name registries and hold logins.
    pub settings_files: Words,
    /// How the names of the files begin that its tools look for in the folders above a project.
    pub inherited_files: Words,
    /// Files that mark a project whose tools fail unless they can list every folder above it.
    pub listing_markers: Words,
    pub private_caches: &'static [PrivateCache],
    /// The ports of the user's own daemons, which would run a command's work outside the sandbox.
    pub daemon_ports: &'static [u16],
}

/// Public registries, which are open to a project with one of these files, and to a command that
/// starts one of these programs.
pub struct Registries {
    pub files: Words,
    pub programs: Words,
    pub hosts: Words,
}

/// A folder that an untrusted repository gets in place of one that all projects share.
pub struct PrivateCache {
    /// Its path among the repository's own caches.
    pub name: &'static str,
    /// The variables that move it.
    pub variables: Words,
    /// The shared folder is at the first of these locations that is defined.
    pub shared: Words,
    pub used: CacheUse,
    /// What is installed in the shared folder and is linked from the private one. `*` is any name.
    pub links: Words,
}

#[derive(Clone, Copy, PartialEq)]
pub enum CacheUse {
    Always,
    /// Only if the user has moved the shared folder. Its usual place is in another private cache, or
    /// in the project.
    IfMoved,
    /// Only once the shared folder, which can be read, lacks something. A switch costs a download and
    /// perhaps a full build.
    IfLacking,
}

impl Access {
    pub const NONE: Self = Self {
        registries: &[],
        registry_variables: &[],
        install_commands: &[],
        logins: &[],
        toolchains: &[],
        settings_files: &[],
        inherited_files: &[],
        listing_markers: &[],
        private_caches: &[],
        daemon_ports: &[],
    };
}

impl PrivateCache {
    pub const fn new(name: &'static str, used: CacheUse, variables: Words, shared: Words) -> Self {
        Self {
            name,
            variables,
            shared,
            used,
            links: &[],
        }
    }

    pub const fn linking(self, links: Words) -> Self {
        Self { links, ..self }
    }
}
