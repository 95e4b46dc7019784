//! The binary under a real pseudo-terminal.

use std::fs::File;
use std::io::{Read, Write};
use std::os::unix::process::CommandExt;
use std::process::{Child, Command};
use std::time::{Duration, Instant};

use bstr::ByteSlice;

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::fs::{Mode, OFlags};
use rustix::process::{Pid, Signal, kill_process};
use rustix::pty::{self, OpenptFlags};
use rustix::termios::{LocalModes, Winsize, tcgetattr, tcsetwinsize};

use super::Project;

const ROWS: u16 = 200;
/// The limit only keeps a broken test from hanging.
const LONGEST_WAIT: Duration = Duration::from_secs(60);
/// A chat shows this while it works.
const BUSY: &str = "Esc stops";

pub struct Terminal {
    keyboard: File,
    child: Child,
    screen: vt100::Parser,
    /// Every byte that was printed.
    pub raw: Vec<u8>,
}

impl Terminal {
    pub fn start(project: &Project, columns: u16, args: &[&str]) -> Self {
        Self::running(project.command(args), columns)
    }

    pub fn running(mut command: Command, columns: u16) -> Self {
        // rustix has no name for this flag on macOS.
        let close_on_exec = OpenptFlags::from_bits_retain(OFlags::CLOEXEC.bits());
        let ours = pty::openpt(OpenptFlags::RDWR | OpenptFlags::NOCTTY | close_on_exec).unwrap();
        pty::grantpt(&ours)
            .and_then(|()| pty::unlockpt(&ours))
            .unwrap();
        set_size(&ours, columns);
        let flags = OFlags::RDWR | OFlags::NOCTTY | OFlags::CLOEXEC;
        let theirs =
            rustix::fs::open(pty::ptsname(&ours, []).unwrap(), flags, Mode::empty()).unwrap();
        if command.get_envs().all(|(name, _)| name != "TERM") {
            command.env("TERM", "xterm-256color");
        }
        command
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
        self.wait_until(text, |it| it.contents().contains(text))
    }

    /// Like [`Self::wait_for`], for text that stands before the cursor while no work is under way.
    pub fn wait_for_ending(&mut self, text: &str) -> String {
        self.wait_until(text, |it| {
            it.before_cursor().ends_with(text) && !it.contents().contains(BUSY)
        })
    }

    /// Like [`Self::wait_for_ending`], whether or not work is under way.
    pub fn wait_for_typed(&mut self, text: &str) -> String {
        self.wait_until(text, |it| it.before_cursor().ends_with(text))
    }

    pub fn before_cursor(&self) -> String {
        let (row, column) = self.screen.screen().cursor_position();
        self.screen
            .screen()
            .contents_between(0, 0, row, column)
            .trim_end()
            .to_owned()
    }

    pub fn signal(&self, signal: Signal) {
        kill_process(Pid::from_child(&self.child), signal).unwrap();
    }

    #[allow(dead_code, reason = "the benchmark uses it")]
    pub fn id(&self) -> u32 {
        self.child.id()
    }

    pub fn resize(&mut self, columns: u16) {
        self.screen
            .screen_mut()
            .set_size(ROWS.try_into().unwrap(), columns.try_into().unwrap());
        set_size(&self.keyboard, columns);
    }

    /// Whether the terminal is as a shell needs it: it echoes, and marks no paste.
    pub fn is_sound(&self) -> bool {
        let (modes, screen) = (
            tcgetattr(&self.keyboard).unwrap().local_modes,
            self.screen.screen(),
        );
        modes.contains(LocalModes::ECHO | LocalModes::ICANON)
            && !screen.bracketed_paste()
            && !screen.hide_cursor()
    }

    /// Like a terminal, it looks at no half of a synchronised update.
    pub fn wait_until(&mut self, what: &str, is_there: impl Fn(&Self) -> bool) -> String {
        let is_whole = |raw: &[u8]| raw.rfind("\x1b[?2026h") <= raw.rfind("\x1b[?2026l");
        let began = Instant::now();
        while !(is_whole(&self.raw) && is_there(self)) {
            assert!(
                self.read() && began.elapsed() < LONGEST_WAIT,
                "{what:?} never appeared on:\n{}",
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

    pub fn contents(&self) -> String {
        self.screen.screen().contents()
    }

    /// Reads more output. Returns false once the program has ended.
    fn read(&mut self) -> bool {
        let timeout = Timespec::try_from(LONGEST_WAIT).unwrap();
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

fn set_size(terminal: impl std::os::fd::AsFd, columns: u16) {
    let size = Winsize {
        ws_row: ROWS,
        ws_col: columns,
        ws_xpixel: 0,
        ws_ypixel: 0,
    };
    tcsetwinsize(terminal, size).unwrap();
}
