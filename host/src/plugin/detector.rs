//! The detector world: a plugin that reads the repository through the gate.

use std::sync::Arc;

use anyhow::{Result, anyhow, ensure};
use wasmtime::Store;
use wasmtime::component::{Component, HasSelf};

use super::limits::{self, Meter};
use super::runtime::{Access, Guest, Log};
use super::{Kind, Manifest, Plugin, Role, Runtime};
use crate::contract::detector::Request;
use crate::contract::detector_world::DetectorPlugin;
use crate::contract::project::Profile;
use crate::contract::repository::{self, Entry, ReadError};
use crate::effects::files::FileError;
use crate::gate::{Fault, Gate};

const MAX_PROFILES: usize = 64;

pub struct Detector {
    store: Store<Guest>,
    exports: DetectorPlugin,
}

impl Detector {
    pub fn load(runtime: &Runtime, plugin: &Plugin, gate: &Arc<Gate>) -> Result<Self> {
        let log = super::log_to(Arc::clone(&gate.frontend), plugin);
        Self::instantiate(
            &plugin.component(runtime)?,
            Access::Repository(Arc::clone(gate)),
            log,
        )
        .map_err(|error| anyhow!("it {}", limits::explain(&error)))
    }

    /// The outer error means that the plugin broke and cannot be called again; the inner one is
    /// its own word about the project.
    pub fn detect(&mut self, request: &Request) -> Result<Result<Vec<Profile>, String>> {
        self.store.data_mut().meter.renew();
        let called = self
            .exports
            .brass_agent_detector()
            .call_detect(&mut self.store, request);
        let profiles = called.map_err(|error| anyhow!("it {}", limits::explain(&error)))?;
        ensure!(
            profiles.as_ref().map_or(0, Vec::len) <= MAX_PROFILES,
            "it returned more than {MAX_PROFILES} profiles for one folder"
        );
        Ok(profiles)
    }

    fn instantiate(component: &Component, access: Access, log: Log) -> wasmtime::Result<Self> {
        let mut linker = Guest::linker(component)?;
        repository::add_to_linker::<_, HasSelf<_>>(&mut linker, |guest| guest)?;
        let mut store = Guest::store(component, access, Meter::new(Kind::Detector), log);
        let exports = DetectorPlugin::instantiate(&mut store, component, &linker)?;
        Ok(Self { store, exports })
    }
}

pub(super) fn describe(component: &Component) -> wasmtime::Result<Manifest> {
    let Detector { mut store, exports } =
        Detector::instantiate(component, Access::Nothing, Box::new(|_| {}))?;
    let identity = exports.brass_agent_plugin().call_identify(&mut store)?;
    let detector = exports.brass_agent_detector();
    let role = Role::Detector {
        markers: detector.call_markers(&mut store)?,
        command_patterns: detector.call_command_patterns(&mut store)?,
    };
    Ok(Manifest {
        name: identity.name,
        version: identity.version,
        summary: identity.summary,
        role,
    })
}

impl Guest {
    fn read_repository<T>(
        &mut self,
        path: &str,
        read: impl FnOnce(&Gate, &str) -> Result<Result<T, FileError>, Fault>,
    ) -> wasmtime::Result<Result<T, ReadError>> {
        self.meter.count_call()?;
        // A path longer than any system's would only fill the record.
        let (Access::Repository(gate), ..=4096) = (&self.access, path.len()) else {
            return Ok(Err(ReadError::Denied));
        };
        Ok(match read(gate, &gate.workspace().seen_from_root(path)) {
            Ok(Ok(value)) => Ok(value),
            Ok(Err(FileError::NotFound)) => Err(ReadError::NotFound),
            Ok(Err(FileError::TooLarge)) => Err(ReadError::TooLarge),
            Ok(Err(FileError::NotText | FileError::NotAFile)) => Err(ReadError::NotText),
            Ok(Err(_)) | Err(_) => Err(ReadError::Denied),
        })
    }
}

impl repository::Host for Guest {
    fn exists(&mut self, path: String) -> wasmtime::Result<bool> {
        Ok(self
            .read_repository(&path, |gate, path| Ok(Ok(gate.exists(path))))?
            .unwrap_or(false))
    }

    fn read_text(&mut self, path: String) -> wasmtime::Result<Result<String, ReadError>> {
        self.read_repository(&path, Gate::read_text)
    }

    fn entries(&mut self, directory: String) -> wasmtime::Result<Result<Vec<Entry>, ReadError>> {
        let entries = self.read_repository(&directory, Gate::entries)?;
        Ok(entries.map(|entries| {
            entries
                .into_iter()
                .map(|(name, is_directory)| Entry { name, is_directory })
                .collect()
        }))
    }
}
