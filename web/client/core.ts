/** The module's exports. `crates/web/src/bindings.rs` is the other side of them. */

interface ExportedCore {
  call(request: string, nowMs: number): string;
  receive(id: number, reliable: boolean, bytes: Uint8Array, nowMs: number): void;
  transmit(nowMs: number): Uint8Array | undefined;
}

export interface ExportedGame {
  connect(options: string): ExportedCore;
  openReplay(bytes: Uint8Array): ExportedCore;
}

/** What wasm-bindgen makes of a crate that has `foretick::web::export!` in it. */
export interface WasmModule {
  default(): Promise<unknown>;
  exportedGame(): ExportedGame;
}

/** A client or a replay inside the module. */
export class Core {
  readonly #exported: ExportedCore;

  constructor(exported: ExportedCore) {
    this.#exported = exported;
  }

  call(request: string | object, now = performance.now()): unknown {
    return JSON.parse(this.#exported.call(JSON.stringify(request), now));
  }

  receive(id: number, reliable: boolean, bytes: Uint8Array): void {
    this.#exported.receive(id, reliable, bytes, performance.now());
  }

  /** The datagrams that are due to go out at `now`. */
  *transmit(now: number): Generator<Uint8Array> {
    for (let bytes; (bytes = this.#exported.transmit(now)); ) yield bytes;
  }
}
