//! Caps on a plugin's memory, running time, output and calls to the host.

use std::time::Duration;
use std::{io, thread};

use wasmtime::{Engine, ResourceLimiter, Store, Trap, UpdateDeadline};

use super::Kind;
use super::runtime::Guest;
use crate::effects::interrupt;

const MAX_MEMORY_BYTES: usize = 256 << 20;
const MAX_OUTPUT_BYTES: usize = 32 << 20;
const MAX_HOST_CALLS: u32 = 10_000;
pub const MAX_NOTE_BYTES: usize = 4096;
const TICK: Duration = Duration::from_millis(10);

/// What an instance has used. Time is sampled while its own code runs, so waiting for a command,
/// a model or a person costs it nothing.
pub struct Meter {
    time_limit: Duration,
    time: Duration,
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
    pub fn new(kind: Kind) -> Self {
        let seconds = match kind {
            Kind::Detector => 5,
            Kind::Provider | Kind::Planner => 10,
        };
        Self {
            time_limit: Duration::from_secs(seconds),
            time: Duration::ZERO,
            memory: 0,
            calls: 0,
        }
    }

    /// Gives a reused instance its time and calls again.
    pub fn renew(&mut self) {
        (self.time, self.calls) = (Duration::ZERO, 0);
    }

    pub fn count_call(&mut self) -> wasmtime::Result<()> {
        self.calls += 1;
        if self.calls > MAX_HOST_CALLS {
            Err(Exceeded::Calls.into())
        } else {
            Ok(())
        }
    }

    pub fn spend(&mut self, time: Duration) -> wasmtime::Result<()> {
        self.time = self.time.saturating_add(time);
        match interrupt::signal() {
            Some(_) => Err(Exceeded::Interrupted.into()),
            None if self.time > self.time_limit => Err(Exceeded::Time(self.time_limit).into()),
            None => Ok(()),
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
            thread::sleep(TICK);
        }
    };
    thread::Builder::new().spawn(tick).map(drop)
}

pub fn enforce(store: &mut Store<Guest>) {
    store.limiter(|guest| &mut guest.meter);
    store.set_hostcall_fuel(MAX_OUTPUT_BYTES);
    store.set_epoch_deadline(1);
    store.epoch_deadline_callback(|mut store| {
        store
            .data_mut()
            .meter
            .spend(TICK)
            .map(|()| UpdateDeadline::Continue(1))
    });
}

/// Why a call ended early, as the rest of a sentence about the plugin.
pub fn explain(error: &wasmtime::Error) -> String {
    if let Some(exceeded) = error.downcast_ref::<Exceeded>() {
        exceeded.to_string()
    } else if let Some(trap) = error.downcast_ref::<Trap>() {
        format!("crashed ({trap})")
    } else if error.root_cause().to_string().contains("fuel") {
        format!(
            "returned more than the limit of {} MiB",
            MAX_OUTPUT_BYTES >> 20
        )
    } else {
        format!("failed: {}", error.root_cause())
    }
}
