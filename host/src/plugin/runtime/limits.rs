//! Caps on a plugin's memory, running time, output and calls to the host.

use std::sync::{Condvar, Mutex};
use std::time::{Duration, Instant};
use std::{io, thread};

use wasmtime::{Engine, ResourceLimiter, Trap};

use crate::base::{Cancel, lock};
use crate::plugin::manifest::Kind;

const MAX_MEMORY_BYTES: usize = 256 << 20;
pub const MAX_OUTPUT_BYTES: usize = 32 << 20;
const MAX_HOST_CALLS: u32 = 10_000;
pub const MAX_NOTE_BYTES: usize = 4096;
const TICK: Duration = Duration::from_millis(10);

/// The number of instances. The clocks stand still without one, so that an idle chat uses no CPU.
static INSTANCES: Mutex<usize> = Mutex::new(0);
static INSTANCE_MADE: Condvar = Condvar::new();

/// The resources that an instance has used. It is not charged for the time that the host spends on
/// its calls.
pub struct Meter {
    time_limit: Duration,
    time: Duration,
    /// The time of the last tick, plus the time spent in the host since.
    sampled: Instant,
    cancel: Cancel,
    memory: usize,
    calls: u32,
}

#[derive(Debug, thiserror::Error)]
enum Exceeded {
    #[error("ran out of time: its limit is {} s", .0.as_secs())]
    Time(Duration),
    #[error("ran out of memory: its limit is {} MiB", MAX_MEMORY_BYTES >> 20)]
    Memory,
    #[error("called the host more than {MAX_HOST_CALLS} times")]
    Calls,
    #[error("was interrupted")]
    Interrupted,
}

impl Meter {
    pub fn new(kind: Kind, cancel: Cancel) -> Self {
        let seconds = match kind {
            Kind::Detector => 5,
            Kind::Provider | Kind::Planner | Kind::Tool => 10,
        };
        *lock(&INSTANCES) += 1;
        INSTANCE_MADE.notify_all();
        Self {
            time_limit: Duration::from_secs(seconds),
            time: Duration::ZERO,
            sampled: Instant::now(),
            cancel,
            memory: 0,
            calls: 0,
        }
    }

    /// Gives a reused instance its time and calls again.
    pub fn renew(&mut self) {
        (self.time, self.calls) = (Duration::ZERO, 0);
    }

    /// Serves one call to the host.
    pub fn serve<T>(&mut self, call: impl FnOnce() -> T) -> wasmtime::Result<T> {
        self.calls += 1;
        if self.calls > MAX_HOST_CALLS {
            return Err(Exceeded::Calls.into());
        }
        let began = Instant::now();
        let result = call();
        self.sampled += began.elapsed();
        Ok(result)
    }

    /// Charges for the instance's own time since the last tick, which is a tick at most.
    pub fn tick(&mut self) -> wasmtime::Result<()> {
        let own = self.sampled.elapsed();
        self.sampled = Instant::now();
        self.spend(own.min(TICK))
    }

    pub fn spend(&mut self, time: Duration) -> wasmtime::Result<()> {
        self.time = self.time.saturating_add(time);
        if self.cancel.is_set() {
            Err(Exceeded::Interrupted.into())
        } else if self.time > self.time_limit {
            Err(Exceeded::Time(self.time_limit).into())
        } else {
            Ok(())
        }
    }

    fn grow(&mut self, bytes: usize) -> wasmtime::Result<bool> {
        self.memory = self.memory.saturating_add(bytes);
        if self.memory > MAX_MEMORY_BYTES {
            Err(Exceeded::Memory.into())
        } else {
            Ok(true)
        }
    }
}

impl Drop for Meter {
    fn drop(&mut self) {
        *lock(&INSTANCES) -= 1;
    }
}

/// Counts all memories and tables together; wasmtime's own limiter caps each by itself.
impl ResourceLimiter for Meter {
    fn memory_growing(
        &mut self,
        current: usize,
        desired: usize,
        _: Option<usize>,
    ) -> wasmtime::Result<bool> {
        self.grow(desired.saturating_sub(current))
    }

    fn table_growing(
        &mut self,
        current: usize,
        desired: usize,
        _: Option<usize>,
    ) -> wasmtime::Result<bool> {
        self.grow(
            desired
                .saturating_sub(current)
                .saturating_mul(size_of::<usize>()),
        )
    }
}

pub fn start_clock(engine: &Engine) -> io::Result<()> {
    let engine = engine.weak();
    let tick = move || {
        while engine.upgrade().inspect(Engine::increment_epoch).is_some() {
            drop(INSTANCE_MADE.wait_while(lock(&INSTANCES), |count| *count == 0));
            thread::sleep(TICK);
        }
    };
    thread::Builder::new().spawn(tick).map(drop)
}

/// wasmtime keeps this error's type private, so only its text identifies it.
pub fn is_output_too_large(error: &wasmtime::Error) -> bool {
    error.root_cause().to_string().contains("fuel")
}

/// Explains why a call ended early, as the rest of a sentence about the plugin.
pub fn explain(error: &wasmtime::Error) -> String {
    if let Some(exceeded) = error.downcast_ref::<Exceeded>() {
        exceeded.to_string()
    } else if let Some(trap) = error.downcast_ref::<Trap>() {
        format!("crashed ({trap})")
    } else if is_output_too_large(error) {
        format!(
            "returned more than the limit of {} MiB",
            MAX_OUTPUT_BYTES >> 20
        )
    } else {
        format!("failed: {}", error.root_cause())
    }
}
