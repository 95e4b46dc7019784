//! Tracks when each server may be asked again. All the requests of a process share this, so that a
//! rate limit slows every job and not only the one that met it.

use std::collections::HashMap;
use std::sync::Mutex;
use std::time::{Duration, Instant};

use url::{Origin, Url};

use crate::base::{Cancel, lock};

#[derive(Default)]
pub struct Backoff(Mutex<HashMap<Origin, Instant>>);

impl Backoff {
    /// A pause is never shortened.
    pub(super) fn extend(&self, server: &Url, wait: Duration) {
        let end = Instant::now() + wait;
        let mut ends = lock(&self.0);
        let known = ends.entry(server.origin()).or_insert(end);
        *known = end.max(*known);
    }

    /// Waits for the server's pause and the caller's `own` to end, unless cancelled.
    pub(super) fn wait(&self, server: Option<&Url>, own: Duration, cancel: &Cancel) {
        let own_end = Instant::now() + own;
        while !cancel.is_set() {
            let shared = server.and_then(|url| lock(&self.0).get(&url.origin()).copied());
            let end = shared.map_or(own_end, |end| end.max(own_end));
            let left = end.saturating_duration_since(Instant::now());
            if left.is_zero() {
                return;
            }
            std::thread::sleep(left.min(Cancel::POLL_INTERVAL));
        }
    }
}

#[cfg(test)]
mod tests {
    use std::thread;

    use super::*;

    #[test]
    fn a_pause_holds_one_server_until_it_is_cancelled() {
        let url = |text| Url::parse(text).unwrap();
        let backoff = Backoff::default();
        backoff.extend(&url("http://127.0.0.1:1/a"), Duration::from_hours(1));
        backoff.extend(&url("http://127.0.0.1:1/a"), Duration::ZERO);
        let cancel = Cancel::default();
        let wait = |server| backoff.wait(Some(&server), Duration::ZERO, &cancel);
        wait(url("http://127.0.0.1:2/a"));
        thread::scope(|scope| {
            let held = scope.spawn(|| wait(Url::parse("http://127.0.0.1:1/b").unwrap()));
            thread::sleep(4 * Cancel::POLL_INTERVAL);
            assert!(!held.is_finished());
            cancel.set();
        });
    }
}
