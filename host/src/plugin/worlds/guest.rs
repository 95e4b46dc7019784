//! The host's side of one instance, and the store that it gets to itself.

use std::sync::Arc;

use wasmtime::component::{Component, ResourceTable};
use wasmtime::{Store, UpdateDeadline};
use wasmtime_wasi::WasiCtx;

use super::services::{PlannerContext, ToolContext};
use crate::contract::log;
use crate::effects::pictures::Pictures;
use crate::gate::{EventKind, Gate, ReadAccess};
use crate::plugin::manifest::Kind;
use crate::plugin::runtime::limits::{MAX_NOTE_BYTES, MAX_OUTPUT_BYTES, Meter};

/// The host's state for one instance. It is not generic over the world, since each such type would
/// get a copy of WASI's bindings.
pub struct Guest {
    pub backing: GuestContext,
    pub meter: Meter,
    pub wasi: Option<(WasiCtx, ResourceTable)>,
    caller: Option<Caller>,
}

/// The turn that an instance works for. There is none while a plugin describes itself.
#[derive(Clone)]
pub struct Caller {
    pub gate: Arc<Gate>,
    /// The plugin's name, under which its notes are shown.
    pub plugin: String,
}

/// The services behind a world's imports.
pub enum GuestContext {
    Nothing,
    Repository(Arc<ReadAccess>),
    Pictures(Arc<Pictures>),
    Turn(Box<PlannerContext>),
    Tool(Box<ToolContext>),
}

impl Guest {
    pub fn store(
        component: &Component,
        kind: Kind,
        backing: GuestContext,
        caller: Option<Caller>,
    ) -> Store<Self> {
        let cancel = caller.as_ref().map(|caller| caller.gate.cancel().clone());
        let guest = Self {
            backing,
            meter: Meter::new(kind, cancel.unwrap_or_default()),
            wasi: None,
            caller,
        };
        let mut store = Store::new(component.engine(), guest);
        store.limiter(|guest| &mut guest.meter);
        store.set_hostcall_fuel(MAX_OUTPUT_BYTES);
        store.set_epoch_deadline(1);
        store.epoch_deadline_callback(|mut store| {
            let ticked = store.data_mut().meter.tick();
            ticked.map(|()| UpdateDeadline::Continue(1))
        });
        store
    }
}

impl log::Host for Guest {
    fn note(&mut self, text: String) -> wasmtime::Result<()> {
        self.meter.serve(|| {
            if let Some(Caller { gate, plugin }) = &self.caller {
                let text = &text[..text.floor_char_boundary(MAX_NOTE_BYTES)];
                gate.send(EventKind::Detail(format!("{plugin}: {text}")));
            }
        })
    }
}
