//! The imports that every world has.

use wasmtime::component::{Component, HasSelf, Linker};

use super::guest::Guest;
use super::wasi;
use crate::contract::log;

pub fn for_component(component: &Component) -> wasmtime::Result<Linker<Guest>> {
    let (engine, shape) = (component.engine(), component.component_type());
    let mut linker = Linker::new(engine);
    if (shape.imports(engine)).any(|(name, _)| name.starts_with("wasi:")) {
        wasi::add_to_linker(&mut linker)?;
    }
    log::add_to_linker::<_, HasSelf<_>>(&mut linker, |guest| guest)?;
    Ok(linker)
}
