//! A running command and everything that it starts, as the host sees them through the keeper.

use std::net::Shutdown;
use std::os::fd::{AsRawFd, OwnedFd};
use std::os::unix::fs::PermissionsExt;
use std::os::unix::net::UnixStream;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::Path;
use std::process::{Child, Command};
use std::sync::Arc;
use std::time::{Duration, Instant};
use std::{fs, io};

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::io::Errno;

use super::{Confinement, keeper};

const READ_BYTES: usize = 64 * 1024;
/// This many reads empty the largest pipe, and limit a writer that outlived its keeper.
const FINAL_READS: usize = 32;
/// A keeper that takes longer to end its tree was itself stopped.
const KEEPER_TIMEOUT: Duration = Duration::from_secs(5);

/// A command under its keeper. Dropping it ends the whole tree.
pub struct ProcessTree {
    keeper: Child,
    control_socket: UnixStream,
    pipes: Vec<(Pipe, OwnedFd)>,
    buffer: Vec<u8>,
    stopped_at: Option<Instant>,
    _confinement: Arc<Confinement>,
}

#[derive(Clone, Copy)]
pub enum Pipe {
    Stdout,
    Stderr,
}

pub enum Activity {
    Running,
    /// Nothing of the tree is left. Death by signal n reads as 128 + n.
    Ended {
        exit_code: i32,
    },
}

impl ProcessTree {
    /// Starts `command` with no terminal, and with the input that it was given.
    pub fn spawn(mut command: Command, confinement: Confinement) -> io::Result<Self> {
        let confinement = Arc::new(confinement.for_command(&command)?);
        let to_enter = Arc::clone(&confinement);
        let (control_socket, far_end) = UnixStream::pair()?;
        let (stdout, stdout_writer) = io::pipe()?;
        let (stderr, stderr_writer) = io::pipe()?;
        let pipes = vec![(Pipe::Stdout, stdout.into()), (Pipe::Stderr, stderr.into())];
        for (_, pipe) in &pipes {
            rustix::io::ioctl_fionbio(pipe, true)?;
        }
        command.stdout(stdout_writer).stderr(stderr_writer);
        // SAFETY: all steps make system calls only, on data that was prepared before the fork.
        unsafe {
            command.pre_exec(move || {
                keeper::split_off(far_end.as_raw_fd())?;
                to_enter.enter()
            });
        }
        let keeper = command.spawn()?;
        confinement.serve()?;
        Ok(Self {
            keeper,
            control_socket,
            pipes,
            buffer: vec![0; READ_BYTES],
            stopped_at: None,
            _confinement: confinement,
        })
    }

    /// Takes stdout for the caller to read. [`Self::wait`] then passes on only stderr.
    pub fn take_stdout(&mut self) -> Option<OwnedFd> {
        let is_stdout = |(stream, _): &(Pipe, _)| matches!(stream, Pipe::Stdout);
        let place = self.pipes.iter().position(is_stdout)?;
        Some(self.pipes.remove(place).1)
    }

    /// Waits until there is output, the tree ends or `timeout` runs out, and passes on the output.
    pub fn wait(
        &mut self,
        timeout: Duration,
        output: &mut dyn FnMut(Pipe, &[u8]),
    ) -> io::Result<Activity> {
        let mut watched = vec![PollFd::new(&self.control_socket, PollFlags::IN)];
        watched.extend(
            self.pipes
                .iter()
                .map(|(_, pipe)| PollFd::new(pipe, PollFlags::IN)),
        );
        let timeout = Timespec::try_from(timeout).map_err(io::Error::other)?;
        match poll(&mut watched, Some(&timeout)) {
            Ok(_) | Err(Errno::INTR) => {}
            Err(error) => return Err(error.into()),
        }
        if watched[0].revents().is_empty() {
            self.read_pipes(output);
            if self
                .stopped_at
                .is_none_or(|at| at.elapsed() < KEEPER_TIMEOUT)
            {
                return Ok(Activity::Running);
            }
            self.keeper.kill()?;
        }
        for _ in 0..FINAL_READS {
            self.read_pipes(output);
        }
        let status = self.keeper.wait()?;
        let exit_code = status
            .code()
            .unwrap_or_else(|| 128 + status.signal().unwrap_or(0));
        Ok(Activity::Ended { exit_code })
    }

    /// Has the keeper end the tree: SIGTERM first, and SIGKILL a moment later.
    pub fn stop(&mut self) {
        if self.stopped_at.is_none() {
            self.stopped_at = Some(Instant::now());
            // This fails only when the keeper is gone already.
            let _ = self.control_socket.shutdown(Shutdown::Write);
        }
    }

    fn read_pipes(&mut self, output: &mut dyn FnMut(Pipe, &[u8])) {
        let buffer = &mut self.buffer[..];
        self.pipes.retain(
            |(stream, pipe)| match rustix::io::read(pipe, &mut *buffer) {
                Ok(count) => {
                    output(*stream, &buffer[..count]);
                    count > 0
                }
                Err(error) => matches!(error, Errno::AGAIN | Errno::INTR),
            },
        );
    }
}

/// Whether `path` is a file that may be run.
pub fn is_executable(path: &Path) -> bool {
    fs::metadata(path)
        .is_ok_and(|metadata| metadata.is_file() && metadata.permissions().mode() & 0o111 != 0)
}
