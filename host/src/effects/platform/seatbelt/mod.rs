//! Seatbelt, the sandbox of macOS. `profile` puts a policy into its language, [`Launch`] starts a
//! command under that through `sandbox-exec`, and `proof` tries it before anything relies on it.
//!
//! Nothing here needs macOS to compile, so the tests run on Linux too.

mod profile;
mod proof;
#[cfg(test)]
mod tests;

use std::ffi::{CString, OsStr, OsString, c_char};
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::Command;

pub use profile::Profile;

/// A command as the arguments of `sandbox-exec`, ready for a child that may not allocate.
pub struct Launch {
    arguments: CStrings,
    variables: CStrings,
}

impl Launch {
    /// The command gets only the variables that were set on `command`.
    pub fn new(sandbox_exec: &Path, profile: &Profile, command: &Command) -> io::Result<Self> {
        let assignment = |name: &OsStr, value: &OsStr| [name, value].join(OsStr::new("="));
        let mut arguments: Vec<OsString> =
            vec![sandbox_exec.into(), "-p".into(), (&profile.text).into()];
        for (name, path) in profile.parameters() {
            arguments.extend(["-D".into(), assignment(name.as_ref(), path.as_ref())]);
        }
        arguments.extend(["--".into(), command.get_program().into()]);
        arguments.extend(command.get_args().map(Into::into));
        let variables = command
            .get_envs()
            .filter_map(|(name, value)| Some(assignment(name, value?)));
        Ok(Self {
            arguments: CStrings::new(arguments)?,
            variables: CStrings::new(variables)?,
        })
    }

    /// Replaces the calling process, which keeps its folder and its streams. It returns only if that
    /// failed.
    pub fn exec(&self) -> io::Error {
        let (arguments, variables) = (&self.arguments.pointers, &self.variables.pointers);
        // SAFETY: both lists end in a null pointer, and `self` owns their strings.
        unsafe { libc::execve(arguments[0], arguments.as_ptr(), variables.as_ptr()) };
        io::Error::last_os_error()
    }
}

/// Tries the program at `sandbox_exec`. An error says, as a clause, why it cannot be relied on.
pub fn prove(sandbox_exec: &Path) -> Result<(), String> {
    proof::prove(|allowed, closed_port, mut command| {
        let launch = Launch::new(
            sandbox_exec,
            &Profile::of(allowed, &[closed_port]),
            &command,
        )?;
        // SAFETY: `exec` makes one system call.
        unsafe { command.pre_exec(move || Err(launch.exec())) };
        command.output()
    })
}

struct CStrings {
    pointers: Vec<*const c_char>,
    _strings: Vec<CString>,
}

// SAFETY: the pointers lead to strings that the value owns and never changes.
unsafe impl Send for CStrings {}
// SAFETY: as above.
unsafe impl Sync for CStrings {}

impl CStrings {
    fn new(texts: impl IntoIterator<Item = OsString>) -> io::Result<Self> {
        let strings = texts.into_iter().map(|it| CString::new(it.as_bytes()));
        let strings = strings.collect::<Result<Vec<_>, _>>()?;
        let pointers = strings.iter().map(|it| it.as_ptr());
        Ok(Self {
            pointers: pointers.chain([std::ptr::null()]).collect(),
            _strings: strings,
        })
    }
}
