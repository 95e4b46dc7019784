//! The detector world: a plugin that reads the repository through the gate.

use std::sync::Arc;

use anyhow::{Result, anyhow, ensure};
use wasmtime::Store;
use wasmtime::component::{Component, HasSelf};

use super::guest::{Caller, Guest, GuestContext};
use super::linker;
use crate::base::WorkspacePath;
use crate::contract::detector::Request;
use crate::contract::detector_world::DetectorPlugin;
use crate::contract::project::Profile;
use crate::contract::repository::{self, Entry, ReadError};
use crate::contract::stack::{self, Setup};
use crate::contract::{testing, toolchain};
use crate::effects::tree::files::FileError;
use crate::gate::{Fault, ReadAccess};
use crate::plugin::manifest::needs::Needs;
use crate::plugin::manifest::{Kind, Manifest, Role};
use crate::plugin::runtime::limits;

const MAX_PROFILES: usize = 64;
const STACK_EXPORT: &str = "brass:agent/stack@1.1.0";
const TESTING_EXPORT: &str = "brass:agent/testing@1.2.0";
const TOOLCHAIN_EXPORT: &str = "brass:agent/toolchain@1.2.0";

pub struct Detector {
    store: Store<Guest>,
    exports: DetectorPlugin,
    stack: Option<stack::Guest>,
    toolchain: Option<toolchain::Guest>,
    testing: Option<testing::Guest>,
}

impl Detector {
    pub fn load(component: &Component, caller: Caller, reading: Arc<ReadAccess>) -> Result<Self> {
        Self::instantiate(component, GuestContext::Repository(reading), Some(caller))
            .map_err(|error| anyhow!("it {}", limits::explain(&error)))
    }

    /// The outer error means that the plugin broke and cannot be called again; the inner one is the
    /// plugin's own error about the project.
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

    /// Returns `None` for a plugin without the `stack` export. An error means that the plugin broke.
    pub fn examine(&mut self, profile: &Profile) -> Result<Option<Setup>> {
        self.store.data_mut().meter.renew();
        let called =
            (self.stack.as_ref()).map(|stack| stack.call_examine(&mut self.store, profile));
        (called.transpose()).map_err(|error| anyhow!("it {}", limits::explain(&error)))
    }

    /// Calls the `testing` export. Returns `None` for a plugin without it.
    pub fn about_tests<T>(
        &mut self,
        call: impl FnOnce(&testing::Guest, &mut Store<Guest>) -> wasmtime::Result<T>,
    ) -> Result<Option<T>> {
        self.store.data_mut().meter.renew();
        let called = self
            .testing
            .as_ref()
            .map(|testing| call(testing, &mut self.store));
        (called.transpose()).map_err(|error| anyhow!("it {}", limits::explain(&error)))
    }

    fn instantiate(
        component: &Component,
        backing: GuestContext,
        caller: Option<Caller>,
    ) -> wasmtime::Result<Self> {
        let mut linker = linker::for_component(component)?;
        repository::add_to_linker::<_, HasSelf<_>>(&mut linker, |guest| guest)?;
        let mut store = Guest::store(component, Kind::Detector, backing, caller);
        let linked = linker.instantiate_pre(component)?;
        let instance = linked.instantiate(&mut store)?;
        let exports = DetectorPlugin::new(&mut store, &instance)?;
        let stack = (component.get_export_index(None, STACK_EXPORT))
            .map(|_| stack::GuestIndices::new(&linked)?.load(&mut store, &instance))
            .transpose()?;
        let toolchain = (component.get_export_index(None, TOOLCHAIN_EXPORT))
            .map(|_| toolchain::GuestIndices::new(&linked)?.load(&mut store, &instance))
            .transpose()?;
        let testing = (component.get_export_index(None, TESTING_EXPORT))
            .map(|_| testing::GuestIndices::new(&linked)?.load(&mut store, &instance))
            .transpose()?;
        Ok(Self {
            testing,
            store,
            exports,
            stack,
            toolchain,
        })
    }
}

pub fn describe(component: &Component) -> wasmtime::Result<Manifest> {
    let Detector {
        mut store,
        exports,
        stack,
        toolchain,
        testing: _,
    } = Detector::instantiate(component, GuestContext::Nothing, None)?;
    let identity = exports.brass_agent_plugin().call_identify(&mut store)?;
    let detector = exports.brass_agent_detector();
    let role = Role::Detector {
        markers: detector.call_markers(&mut store)?,
        command_patterns: detector.call_command_patterns(&mut store)?,
        needs: (stack.map(|stack| stack.call_describe(&mut store).map(Needs::from))).transpose()?,
        toolchain: (toolchain.map(|it| it.call_describe(&mut store).map(Into::into)))
            .transpose()?,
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
        read: impl FnOnce(&ReadAccess, &WorkspacePath) -> Result<Result<T, FileError>, Fault>,
    ) -> wasmtime::Result<Result<T, ReadError>> {
        let result = self.meter.serve(|| match (&self.backing, path.len()) {
            // A path longer than any system's would only fill the record.
            (GuestContext::Repository(reading), ..=4096) => {
                let workspace = reading.workspace();
                read(reading, &workspace.way_to(&workspace.checkout.join(path))).ok()
            }
            _ => None,
        })?;
        Ok(match result {
            Some(Ok(value)) => Ok(value),
            Some(Err(FileError::NotFound)) => Err(ReadError::NotFound),
            Some(Err(FileError::TooLarge)) => Err(ReadError::TooLarge),
            Some(Err(FileError::NotText | FileError::NotAFile)) => Err(ReadError::NotText),
            Some(Err(_)) | None => Err(ReadError::Denied),
        })
    }
}

impl repository::Host for Guest {
    fn exists(&mut self, path: String) -> wasmtime::Result<bool> {
        Ok(self
            .read_repository(&path, |reading, path| Ok(Ok(reading.exists(path))))?
            .unwrap_or(false))
    }

    fn read_text(&mut self, path: String) -> wasmtime::Result<Result<String, ReadError>> {
        self.read_repository(&path, ReadAccess::read_text)
    }

    fn entries(&mut self, directory: String) -> wasmtime::Result<Result<Vec<Entry>, ReadError>> {
        let entries = self.read_repository(&directory, ReadAccess::entries)?;
        Ok(entries.map(|entries| {
            entries
                .into_iter()
                .map(|(name, is_directory)| Entry { name, is_directory })
                .collect()
        }))
    }
}
