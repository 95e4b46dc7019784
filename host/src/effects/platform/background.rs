//! Lets the process go on after the shell that started it has its exit code.

use std::io::{self, PipeWriter, Read, Write};
use std::sync::atomic::{AtomicI32, Ordering};

static CHILD: AtomicI32 = AtomicI32::new(0);

/// The way to give the exit code to the process that the shell waits for.
pub struct Foreground(PipeWriter);

impl Foreground {
    /// Forks, and returns in the child. Call it before any thread has started.
    pub fn split_off() -> io::Result<Self> {
        extern "C" fn pass_on(signal: libc::c_int) {
            // SAFETY: `kill` takes no pointer, and may be called in a handler.
            unsafe { libc::kill(CHILD.load(Ordering::SeqCst), signal) };
        }

        let (mut reader, writer) = io::pipe()?;
        // SAFETY: the process has one thread, so the child may do anything.
        let child = match unsafe { libc::fork() } {
            -1 => return Err(io::Error::last_os_error()),
            0 => return Ok(Self(writer)),
            child => child,
        };
        drop(writer);
        CHILD.store(child, Ordering::SeqCst);
        for signal in [libc::SIGINT, libc::SIGTERM] {
            // SAFETY: the handler makes one system call.
            unsafe { libc::signal(signal, pass_on as *const () as libc::sighandler_t) };
        }
        let mut code = [1];
        let _ = reader.read_exact(&mut code);
        std::process::exit(code[0].into())
    }

    /// Lets go of the terminal and of the standard streams, and has the shell go on.
    pub fn leave(mut self, exit_code: u8) -> io::Result<()> {
        let nothing = std::fs::File::options()
            .read(true)
            .write(true)
            .open("/dev/null")?;
        rustix::process::setsid()?;
        rustix::stdio::dup2_stdin(&nothing)?;
        rustix::stdio::dup2_stdout(&nothing)?;
        rustix::stdio::dup2_stderr(&nothing)?;
        self.0.write_all(&[exit_code])
    }
}
