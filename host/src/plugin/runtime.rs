//! The engines that plugins share, and the store that each instance gets to itself.

use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

use anyhow::{Result, anyhow};
use wasmtime::component::{Component, HasSelf, Linker};
use wasmtime::{Engine, OptLevel, Store, Strategy};

use super::cache::Cache;
use super::limits::{self, Meter};
use super::planner;
use super::wasi::{self, Wasi};
use crate::contract::log;
use crate::gate::Gate;

pub struct Runtime {
    cache: Option<Cache>,
    /// One for each compiler, started when it is first needed.
    engines: [OnceLock<Result<Engine, String>>; 2],
}

#[derive(Clone, Copy, PartialEq)]
pub enum Compiler {
    /// Winch where it is mature, so that a first run hardly waits for the built-in plugins.
    Quick,
    /// Cranelift, for what others build: Winch lacks some WebAssembly proposals.
    Complete,
}

/// Takes a line that a plugin logged.
pub type Log = Box<dyn Fn(&str) + Send>;

/// The host's side of one instance. It is not generic over the world, since each such type would
/// get a copy of WASI's bindings.
pub struct Guest {
    pub(super) access: Access,
    pub(super) meter: Meter,
    pub(super) wasi: Option<Wasi>,
    log: Log,
}

/// What serves the imports of a world.
pub(super) enum Access {
    /// For a provider, and for any plugin while it describes itself.
    Nothing,
    Repository(Arc<Gate>),
    Run(Box<planner::Run>),
}

impl Runtime {
    /// Without a cache folder every component is compiled anew.
    pub fn new(cache_folder: Option<PathBuf>) -> Self {
        Self {
            cache: cache_folder.map(Cache::new),
            engines: Default::default(),
        }
    }

    /// `bytes` is called only when the cache has nothing for this digest.
    pub fn compile<B: AsRef<[u8]>>(
        &self,
        compiler: Compiler,
        sha256: &str,
        bytes: impl FnOnce() -> Result<B>,
    ) -> Result<Component> {
        let engine = self.engines[compiler as usize]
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
    // Plugins mostly wait for the host, so time spent optimising their code is never won back.
    config.cranelift_opt_level(OptLevel::None);
    if compiler == Compiler::Quick && cfg!(target_arch = "x86_64") {
        config.strategy(Strategy::Winch);
    }
    let engine = Engine::new(&config)?;
    limits::start_clock(&engine)?;
    Ok(engine)
}

impl Guest {
    pub(super) fn store(
        component: &Component,
        access: Access,
        meter: Meter,
        log: Log,
    ) -> Store<Self> {
        let mut store = Store::new(
            component.engine(),
            Self {
                access,
                meter,
                wasi: None,
                log,
            },
        );
        limits::enforce(&mut store);
        store
    }

    /// A linker with what every world may import.
    pub(super) fn linker(component: &Component) -> wasmtime::Result<Linker<Self>> {
        let engine = component.engine();
        let mut linker = Linker::new(engine);
        if component
            .component_type()
            .imports(engine)
            .any(|(name, _)| name.starts_with("wasi:"))
        {
            wasi::add_to_linker(&mut linker)?;
        }
        log::add_to_linker::<_, HasSelf<_>>(&mut linker, |guest| guest)?;
        Ok(linker)
    }
}

impl log::Host for Guest {
    fn note(&mut self, text: String) -> wasmtime::Result<()> {
        self.meter.count_call()?;
        (self.log)(&text[..text.floor_char_boundary(limits::MAX_NOTE_BYTES)]);
        Ok(())
    }
}
