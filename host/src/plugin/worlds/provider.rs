//! The provider world: a plugin that builds a request and decodes the reply, and does no I/O.

use std::sync::Arc;

use wasmtime::Store;
use wasmtime::component::{Component, HasSelf, ResourceAny};

use super::guest::{Caller, Guest, GuestContext};
use super::linker;
use crate::contract::chat::{Conversation, Reply};
use crate::contract::pictures;
use crate::contract::provider::{
    Delta, Failure, FailureKind, GuestExchange, HttpRequest, Settings,
};
use crate::contract::provider_world::PictureProviderPlugin as ProviderPlugin;
use crate::effects::model::{self, failure};
use crate::effects::pictures::{Part, Pictures};
use crate::plugin::manifest::{Kind, Manifest, Role};
use crate::plugin::runtime::limits;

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
    let mut linker = linker::for_component(component)?;
    pictures::add_to_linker::<_, HasSelf<_>>(&mut linker, |guest| guest)?;
    let exports = ProviderPlugin::instantiate(&mut store, component, &linker)?;
    Ok((store, exports))
}

fn broke(error: &wasmtime::Error) -> Failure {
    failure(
        FailureKind::BadResponse,
        format!("the provider plugin {}.", limits::explain(error)),
    )
}
