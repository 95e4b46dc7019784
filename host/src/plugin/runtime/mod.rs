//! Compiles plugins, once for a process and, with a cache, once for a machine.

pub mod cache;
pub mod limits;

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, OnceLock};

use anyhow::{Result, anyhow};
use rustix::process::{Resource, getrlimit};
use wasmtime::component::Component;
use wasmtime::{Engine, OptLevel, Strategy};

use crate::base::lock;
use cache::Cache;

const RESERVED_BYTES: u64 = 16 << 20;
const GUARD_BYTES: u64 = 64 << 10;

/// The engines and compiled components that all projects share.
#[derive(Default)]
pub struct Engines {
    /// One engine for each compiler, started when it is first needed.
    engines: [OnceLock<Result<Engine, String>>; 2],
    /// The components, by compiler and digest.
    compiled: Mutex<HashMap<(Compiler, String), Component>>,
}

/// One project's use of the engines. Whether the cache is safe depends on the project's sandbox.
pub struct Runtime {
    shared: Arc<Engines>,
    cache: Option<Cache>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Compiler {
    /// Winch where it is mature, so that a first run hardly waits for the built-in plugins.
    Quick,
    /// Cranelift, for third-party plugins, since Winch lacks some WebAssembly proposals.
    Complete,
}

impl Runtime {
    pub fn new(shared: Arc<Engines>, cache_folder: Option<PathBuf>) -> Self {
        Self {
            shared,
            cache: cache_folder.map(Cache::new),
        }
    }

    /// `bytes` is called only when nothing is kept for this digest.
    pub fn compile<B: AsRef<[u8]>>(
        &self,
        compiler: Compiler,
        sha256: &str,
        bytes: impl FnOnce() -> Result<B>,
    ) -> Result<Component> {
        let key = (compiler, sha256.to_owned());
        if let Some(component) = lock(&self.shared.compiled).get(&key) {
            return Ok(component.clone());
        }
        let component = self.load(compiler, sha256, bytes)?;
        lock(&self.shared.compiled).insert(key, component.clone());
        Ok(component)
    }

    fn load<B: AsRef<[u8]>>(
        &self,
        compiler: Compiler,
        sha256: &str,
        bytes: impl FnOnce() -> Result<B>,
    ) -> Result<Component> {
        let engine = self.shared.engines[compiler as usize]
            .get_or_init(|| start_engine(compiler).map_err(|error| format!("{error:#}")));
        let engine = engine
            .as_ref()
            .map_err(|error| anyhow!("cannot start the plugin engine: {error}"))?;
        if let Some(component) = self
            .cache
            .as_ref()
            .and_then(|cache| cache.get(engine, sha256))
        {
            return Ok(component);
        }
        let component = Component::from_binary(engine, bytes()?.as_ref())
            .map_err(|error| anyhow!("it is not a valid component: {}", error.root_cause()))?;
        if let Some(cache) = &self.cache {
            cache.put(sha256, &component);
        }
        Ok(component)
    }
}

fn start_engine(compiler: Compiler) -> wasmtime::Result<Engine> {
    let mut config = wasmtime::Config::new();
    // Copy-on-write images and address maps cost more to set up than one short run gets back.
    config
        .epoch_interruption(true)
        .memory_init_cow(false)
        .generate_address_map(false)
        .native_unwind_info(false);
    // Reserving 4 GiB of addresses for each memory spares the code its bounds checks, but
    // `ulimit -v` counts them. A memory that outgrows a small reservation is moved.
    if getrlimit(Resource::As).current.is_some() {
        config
            .memory_reservation(RESERVED_BYTES)
            .memory_reservation_for_growth(RESERVED_BYTES)
            .memory_guard_size(GUARD_BYTES);
    }
    // Plugins mostly wait for the host, so time spent optimising their code is never won back.
    config.cranelift_opt_level(OptLevel::None);
    if compiler == Compiler::Quick && cfg!(target_arch = "x86_64") {
        config.strategy(Strategy::Winch);
    }
    let engine = Engine::new(&config)?;
    limits::start_clock(&engine)?;
    Ok(engine)
}
