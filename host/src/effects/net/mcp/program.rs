//! A server that is a program of this machine. It runs under a keeper, so it ends with us however
//! we end.

use std::io;
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use tokio::io::DuplexStream;
use tokio::net::unix::pipe::{Receiver, Sender};

use super::{ServerOptions, repair};
use crate::base::Cancel;
use crate::effects::platform::{Activity, ProcessTree};
use crate::effects::process::{self, Capture};

/// The time that a program has to exit by itself once its pipes have closed.
const EXIT_TIME: Duration = Duration::from_millis(300);
const LAST_LINES: usize = 5;

/// A running server. Dropping it ends the program and all that it started.
pub(super) struct Program {
    is_unwanted: Arc<AtomicBool>,
    ending: Arc<OnceLock<String>>,
    watcher: Option<JoinHandle<()>>,
}

impl Program {
    /// Starts the program, and returns it with its output and its input.
    pub fn start(
        argv: &[String],
        env: &[(String, String)],
        directory: &Path,
        options: &ServerOptions,
    ) -> anyhow::Result<(Self, (DuplexStream, Sender))> {
        let (its_input, input) = io::pipe()?;
        let directory = options.workspace.join(directory);
        let mut tree = process::start_server(
            argv,
            &directory,
            env,
            &options.withheld_env,
            its_input,
            options.observer.clone(),
        )?;
        let output = tree
            .take_stdout()
            .ok_or(io::Error::other("it has no output"))?;
        let pipes = (
            repair::lines(Receiver::from_owned_fd(output)?),
            Sender::from_owned_fd(input.into())?,
        );
        let (is_unwanted, ending) = (Arc::<AtomicBool>::default(), Arc::<OnceLock<_>>::default());
        let watcher = thread::Builder::new().spawn({
            let (is_unwanted, ending) = (Arc::clone(&is_unwanted), Arc::clone(&ending));
            move || drop(ending.set(watch(tree, &is_unwanted)))
        })?;
        let program = Self {
            is_unwanted,
            ending,
            watcher: Some(watcher),
        };
        Ok((program, pipes))
    }

    /// The program's exit status and the end of its log, if it exits within a moment.
    pub async fn exit_message(&self) -> Option<String> {
        let began = Instant::now();
        while self.ending.get().is_none() && began.elapsed() < EXIT_TIME {
            tokio::time::sleep(Duration::from_millis(2)).await;
        }
        self.ending.get().cloned()
    }
}

impl Drop for Program {
    fn drop(&mut self) {
        self.is_unwanted.store(true, Ordering::SeqCst);
        if let Some(watcher) = self.watcher.take() {
            let _ = watcher.join();
        }
    }
}

/// Reads the log as it comes, so that the program never waits on a full pipe.
fn watch(mut tree: ProcessTree, is_unwanted: &AtomicBool) -> String {
    let mut log = Capture::default();
    let exit_code = loop {
        match tree.wait(Cancel::POLL_INTERVAL, &mut |_, bytes| log.push(bytes)) {
            Ok(Activity::Running) if is_unwanted.load(Ordering::SeqCst) => tree.stop(),
            Ok(Activity::Running) => {}
            Ok(Activity::Ended { exit_code }) => break exit_code,
            Err(error) => return format!("could not be watched: {error}"),
        }
    };
    let log = log.finish();
    let lines: Vec<_> = log.trim().lines().collect();
    match &lines[lines.len().saturating_sub(LAST_LINES)..] {
        [] => format!("exited with code {exit_code}."),
        last => format!("exited with code {exit_code}:\n{}", last.join("\n")),
    }
}
