//! The provider world: a plugin that builds a request and decodes the reply, and does no I/O.

use std::sync::Arc;

use wasmtime::Store;
use wasmtime::component::{Component, HasSelf, Linker, ResourceAny};

use super::guest::{Caller, Guest, GuestContext};
use super::linker;
use crate::contract::chat::{Conversation, Reply};
use crate::contract::provider::{
    Delta, Failure, FailureKind, GuestExchange, HttpRequest, Settings,
};
use crate::contract::provider_world::PictureProviderPlugin as ProviderPlugin;
use crate::contract::{catalogue, pictures};
use crate::effects::model::{self, failure};
use crate::effects::pictures::{Part, Pictures};
use crate::plugin::manifest::{Kind, Manifest, Role};
use crate::plugin::runtime::limits;

const CATALOGUE_EXPORT: &str = "brass:agent/catalogue@1.2.0";

pub struct PluginProvider {
    component: Component,
    caller: Caller,
    pictures: Arc<Pictures>,
    attempt: Option<ProviderExchange>,
}

/// Each attempt has an instance of its own, so nothing of a broken stream can reach the next.
struct ProviderExchange {
    store: Store<Guest>,
    exports: ProviderPlugin,
    exchange: ResourceAny,
}

impl PluginProvider {
    pub fn new(component: Component, caller: Caller, pictures: Arc<Pictures>) -> Self {
        Self {
            component,
            caller,
            pictures,
            attempt: None,
        }
    }

    /// Returns `None` for a plugin without the `catalogue` export.
    fn call_catalogue<T>(
        &self,
        call: impl FnOnce(&catalogue::Guest, &mut Store<Guest>) -> wasmtime::Result<T>,
    ) -> Result<Option<T>, Failure> {
        let called = self
            .component
            .get_export_index(None, CATALOGUE_EXPORT)
            .map(|_| {
                let caller = Some(self.caller.clone());
                let mut store = Guest::store(
                    &self.component,
                    Kind::Provider,
                    GuestContext::Nothing,
                    caller,
                );
                let linked = link(&self.component)?.instantiate_pre(&self.component)?;
                let instance = linked.instantiate(&mut store)?;
                call(
                    &catalogue::GuestIndices::new(&linked)?.load(&mut store, &instance)?,
                    &mut store,
                )
            });
        called.transpose().map_err(|error| broke(&error))
    }

    fn call<T>(
        &mut self,
        call: impl FnOnce(GuestExchange, &mut Store<Guest>, ResourceAny) -> wasmtime::Result<T>,
    ) -> Result<T, Failure> {
        let attempt = self
            .attempt
            .as_mut()
            .ok_or_else(|| failure(FailureKind::BadRequest, "no request was started"))?;
        // Forget the ticks that passed while the host waited for the network.
        attempt.store.set_epoch_deadline(1);
        call(
            attempt.exports.brass_agent_provider().exchange(),
            &mut attempt.store,
            attempt.exchange,
        )
        .map_err(|error| broke(&error))
    }
}

impl pictures::Host for Guest {
    fn split(&mut self, text: String) -> wasmtime::Result<Vec<pictures::Part>> {
        let GuestContext::Pictures(known) = &self.backing else {
            return Ok(vec![pictures::Part::Text(text)]);
        };
        let convert = |part| match part {
            Part::Text(text) => pictures::Part::Text(text.to_owned()),
            Part::Picture { picture, .. } => pictures::Part::Picture(pictures::Picture {
                media_type: picture.media_type.clone(),
                base64: picture.base64.clone(),
            }),
        };
        self.meter
            .serve(|| known.split(&text).into_iter().map(convert).collect())
    }
}

impl model::Provider for PluginProvider {
    fn has_sight(&self) -> bool {
        let shape = self.component.component_type();
        shape
            .imports(self.component.engine())
            .any(|(name, _)| name.starts_with("brass:agent/pictures@"))
    }

    fn start(
        &mut self,
        settings: &Settings,
        conversation: &Conversation,
    ) -> Result<Option<HttpRequest>, Failure> {
        let (mut store, exports) = instantiate(
            &self.component,
            GuestContext::Pictures(Arc::clone(&self.pictures)),
            Some(self.caller.clone()),
        )
        .map_err(|error| broke(&error))?;
        let started = exports.brass_agent_provider().exchange().call_start(
            &mut store,
            settings,
            conversation,
        );
        let exchange = started.map_err(|error| broke(&error))??;
        self.attempt = Some(ProviderExchange {
            store,
            exports,
            exchange,
        });
        self.call(|exchange, store, this| exchange.call_request(store, this))
    }

    fn head(&mut self, status: u16, headers: &[(String, String)]) -> Result<(), Failure> {
        self.call(|exchange, store, this| exchange.call_head(store, this, status, headers))
    }

    fn feed(&mut self, bytes: &[u8]) -> Result<Delta, Failure> {
        self.call(|exchange, store, this| exchange.call_feed(store, this, bytes))?
    }

    fn finish(&mut self) -> Result<Reply, Failure> {
        self.call(|exchange, store, this| exchange.call_finish(store, this))?
    }

    fn locate_catalogue(&self, base_url: &str) -> Result<Option<catalogue::Request>, Failure> {
        self.call_catalogue(|catalogue, store| catalogue.call_locate(store, base_url))
    }

    fn read_catalogue(&self, body: &[u8]) -> Result<Vec<catalogue::Model>, Failure> {
        let read = self.call_catalogue(|catalogue, store| catalogue.call_read(store, body))?;
        (read.unwrap_or(Ok(Vec::new()))).map_err(|why| failure(FailureKind::BadResponse, why))
    }
}

pub fn describe(component: &Component) -> wasmtime::Result<Manifest> {
    let (mut store, exports) = instantiate(component, GuestContext::Nothing, None)?;
    let identity = exports.brass_agent_plugin().call_identify(&mut store)?;
    let role = Role::Provider(
        exports
            .brass_agent_provider()
            .call_describe(&mut store)?
            .into(),
    );
    Ok(Manifest {
        name: identity.name,
        version: identity.version,
        summary: identity.summary,
        role,
    })
}

fn instantiate(
    component: &Component,
    backing: GuestContext,
    caller: Option<Caller>,
) -> wasmtime::Result<(Store<Guest>, ProviderPlugin)> {
    let mut store = Guest::store(component, Kind::Provider, backing, caller);
    let exports = ProviderPlugin::instantiate(&mut store, component, &link(component)?)?;
    Ok((store, exports))
}

fn link(component: &Component) -> wasmtime::Result<Linker<Guest>> {
    let mut linker = linker::for_component(component)?;
    pictures::add_to_linker::<_, HasSelf<_>>(&mut linker, |guest| guest)?;
    Ok(linker)
}

fn broke(error: &wasmtime::Error) -> Failure {
    failure(
        FailureKind::BadResponse,
        format!("the provider plugin {}.", limits::explain(error)),
    )
}
