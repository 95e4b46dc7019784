//! The binary under a real pseudo-terminal.

use std::fs::File;
use std::io::{Read, Write};
use std::os::unix::process::CommandExt;
use std::process::Child;
use std::time::Duration;

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::fs::{Mode, OFlags};
use rustix::process::{Pid, Signal, kill_process};
use rustix::pty::{self, OpenptFlags};
use rustix::termios::{Winsize, tcsetwinsize};

use super::Project;

pub struct Terminal {
    keyboard: File,
    child: Child,
    screen: vt100::Parser,
    /// Every byte that was printed.
    pub raw: Vec<u8>,
}

impl Terminal {
    pub fn start(project: &Project, columns: u16, args: &[&str]) -> Self {
        const ROWS: u16 = 200;
        let ours =
            pty::openpt(OpenptFlags::RDWR | OpenptFlags::NOCTTY | OpenptFlags::CLOEXEC).unwrap();
        pty::grantpt(&ours)
            .and_then(|()| pty::unlockpt(&ours))
            .unwrap();
        tcsetwinsize(
            &ours,
            Winsize {
                ws_row: ROWS,
                ws_col: columns,
                ws_xpixel: 0,
                ws_ypixel: 0,
            },
        )
        .unwrap();
        let flags = OFlags::RDWR | OFlags::NOCTTY | OFlags::CLOEXEC;
        let theirs =
            rustix::fs::open(pty::ptsname(&ours, []).unwrap(), flags, Mode::empty()).unwrap();
        let mut command = project.command(args);
        command
            .env("TERM", "xterm-256color")
            .stdin(theirs.try_clone().unwrap())
            .stdout(theirs.try_clone().unwrap())
            .stderr(theirs);
        // SAFETY: all are plain system calls. As in a real terminal, they make Ctrl-C a signal, and
        // let a hangup count even when the tests run under `nohup`.
        unsafe {
            command.pre_exec(|| {
                libc::signal(libc::SIGHUP, libc::SIG_DFL);
                rustix::process::setsid()?;
                Ok(rustix::process::ioctl_tiocsctty(rustix::stdio::stdin())?)
            });
        }
        Self {
            keyboard: ours.into(),
            child: command.spawn().unwrap(),
            screen: vt100::Parser::new(ROWS.try_into().unwrap(), columns.try_into().unwrap(), 0),
            raw: Vec::new(),
        }
    }

    /// Returns the screen as it is once `text` is on it.
    pub fn wait_for(&mut self, text: &str) -> String {
        self.wait_until(text, |screen| screen.contains(text))
    }

    /// Like [`Self::wait_for`], for text that is the last on the screen.
    pub fn wait_for_ending(&mut self, text: &str) -> String {
        self.wait_until(text, |screen| screen.trim_end().ends_with(text))
    }

    pub fn signal(&self, signal: Signal) {
        kill_process(Pid::from_child(&self.child), signal).unwrap();
    }

    fn wait_until(&mut self, text: &str, is_there: impl Fn(&str) -> bool) -> String {
        while !is_there(&self.contents()) {
            assert!(
                self.read(),
                "{text:?} never appeared on:\n{}",
                self.contents()
            );
        }
        self.contents()
    }

    pub fn type_keys(&mut self, keys: &str) {
        self.keyboard.write_all(keys.as_bytes()).unwrap();
    }

    /// The exit code and the last screen.
    pub fn finish(&mut self) -> (i32, String) {
        while self.read() {}
        (
            self.child.wait().unwrap().code().unwrap_or(-1),
            self.contents(),
        )
    }

    fn contents(&self) -> String {
        self.screen.screen().contents()
    }

    /// Reads more output. Returns false once the program has ended.
    fn read(&mut self) -> bool {
        // The limit only keeps a broken test from hanging.
        let timeout = Timespec::try_from(Duration::from_secs(120)).unwrap();
        let ready = poll(
            &mut [PollFd::new(&self.keyboard, PollFlags::IN)],
            Some(&timeout),
        );
        assert!(ready != Ok(0), "nothing follows:\n{}", self.contents());
        let mut bytes = [0; 4096];
        let count = self.keyboard.read(&mut bytes).unwrap_or(0);
        self.screen.process(&bytes[..count]);
        self.raw.extend(&bytes[..count]);
        count > 0
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}
