import type { Core } from "./core.js";
import type { Entity, GameTypes } from "./types.js";

/** A recorded match, which can be drawn at any moment. */
export class Replay<G extends GameTypes> {
  /** Its length, and that of a tick, in seconds. */
  readonly seconds: number;
  readonly dt: number;
  /** False for a recording that was cut short. */
  readonly complete: boolean;
  readonly setup: G["Setup"];
  readonly #core: Core;

  /** @internal */
  constructor(core: Core) {
    this.#core = core;
    [this.seconds, this.dt, this.complete, this.setup] = core.call("head") as [
      number, number, boolean, G["Setup"],
    ];
  }

  /**
   * The world this many seconds in, and the events since the last call that were for more than one
   * client. A seek backward, or by over a second, brings no events.
   */
  draw(seconds: number): { entities: Entity<G>[]; events: G["Event"][] } {
    const [entities, events] = this.#core.call({ draw: seconds }) as [Entity<G>[], G["Event"][]];
    return { entities, events };
  }

  /** Asks the game's `Extension`, about the latest frame. */
  ask(question: unknown): unknown {
    return this.#core.call({ ask: question });
  }
}
