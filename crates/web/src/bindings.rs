//! What the module exports. `web/client/core.ts` is the other side of it.

#![allow(missing_docs, reason = "each method is its namesake in `Module` or `Core`")]

use std::time::Duration;

use wasm_bindgen::prelude::{JsError, wasm_bindgen};

use crate::module::{Channel, Core, Module};

#[wasm_bindgen]
extern "C" {
    #[wasm_bindgen(js_namespace = console)]
    fn error(text: &str);
}

#[wasm_bindgen]
pub struct ExportedGame(Module);

#[wasm_bindgen]
pub struct ExportedCore(Box<dyn Core>);

impl From<Module> for ExportedGame {
    fn from(module: Module) -> Self {
        // Otherwise a panic is only the word "unreachable".
        std::panic::set_hook(Box::new(|panic| error(&panic.to_string())));
        Self(module)
    }
}

#[wasm_bindgen]
impl ExportedGame {
    pub fn connect(&self, options: &str) -> Result<ExportedCore, JsError> {
        (self.0.connect)(options).map(ExportedCore).map_err(thrown)
    }

    #[wasm_bindgen(js_name = openReplay)]
    pub fn open_replay(&self, bytes: Vec<u8>) -> Result<ExportedCore, JsError> {
        (self.0.open_replay)(bytes).map(ExportedCore).map_err(thrown)
    }

    pub fn declarations(&self) -> String {
        (self.0.declarations)()
    }
}

#[wasm_bindgen]
impl ExportedCore {
    pub fn call(&mut self, request: &str, now_ms: f64) -> Result<String, JsError> {
        self.0.call(request, time(now_ms)).map_err(thrown)
    }

    pub fn receive(&mut self, id: u32, reliable: bool, bytes: &[u8], now_ms: f64) {
        let channel = if reliable { Channel::Stream } else { Channel::Datagram };
        self.0.receive(id, channel, bytes, time(now_ms));
    }

    pub fn transmit(&mut self, now_ms: f64) -> Option<Vec<u8>> {
        self.0.transmit(time(now_ms))
    }
}

fn thrown(text: String) -> JsError {
    JsError::new(&text)
}

fn time(ms: f64) -> Duration {
    Duration::try_from_secs_f64(ms / 1000.0).unwrap_or_default()
}
