/** Foretick's client in the browser. docs/browser.md is the manual. */

import { Client } from "./client.js";
import { Core, type WasmModule } from "./core.js";
import { Replay } from "./replay.js";
import type { ConnectOptions, GameTypes } from "./types.js";

export type { Client, Replay, WasmModule };
export type { SharedValues } from "./shared.js";
export { Farewell, messageOf } from "./farewell.js";
export type { Reason } from "./farewell.js";
export type * from "./types.js";

/** A game whose module is loaded. */
export interface Game<G extends GameTypes> {
  /** Joins a room. It rejects with a `Farewell` if it does not get in. */
  connect(options: ConnectOptions): Promise<Client<G>>;
  /** Opens the contents of a replay's file. It throws if that is no replay of this game. */
  openReplay(bytes: Uint8Array): Replay<G>;
}

/** Loads a game's module: `load(await import("./wasm/core.js"))`. */
export async function load<G extends GameTypes>(module: WasmModule): Promise<Game<G>> {
  await module.default();
  const game = module.exportedGame();
  return {
    connect: (options) => Client.connect<G>(game, options),
    openReplay: (bytes) => new Replay<G>(new Core(game.openReplay(bytes))),
  };
}
