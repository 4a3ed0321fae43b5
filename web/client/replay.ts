import type { Core } from "./core.js";
import { SharedValues } from "./shared.js";
import type { Entity, GameTypes } from "./types.js";

/** A recorded match, which can be drawn at any moment. */
export class Replay<G extends GameTypes> {
  /** Its length, and that of a tick, in seconds. */
  readonly seconds: number;
  readonly dt: number;
  /** False for a recording that was cut short. */
  readonly complete: boolean;
  /** Every shared value, as of the latest frame. */
  readonly shared: SharedValues<G>;
  readonly #core: Core;
  #setup: G["Setup"];

  /** @internal */
  constructor(core: Core) {
    this.#core = core;
    this.shared = new SharedValues(core);
    [this.seconds, this.dt, this.complete, this.#setup] = core.call("head") as [
      number, number, boolean, G["Setup"],
    ];
  }

  /** The level and the settings, as of the latest frame. It is another object on another map. */
  get setup(): G["Setup"] {
    return this.#setup;
  }

  /**
   * The world this many seconds in, and the events since the last call that were for more than one
   * client. A seek backward, or by over a second, brings no events.
   */
  draw(seconds: number): { entities: Entity<G>[]; events: G["Event"][] } {
    const [entities, events, isNewMap] = this.#core.call({ draw: seconds }) as [Entity<G>[], G["Event"][], boolean];
    if (isNewMap) this.#setup = (this.#core.call("head") as unknown[])[3];
    return { entities, events };
  }

  /** Asks the game's `Extension`, about the latest frame. */
  ask(question: unknown): unknown {
    return this.#core.call({ ask: question });
  }
}
