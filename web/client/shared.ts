import type { Core } from "./core.js";
import type { GameTypes, Owner } from "./types.js";

type Values<G extends GameTypes> = NonNullable<G["Shared"]>;

/** The shared values of a client or a replay. Each goes by the name of its Rust type. */
export class SharedValues<G extends GameTypes> {
  readonly #core: Core;

  /** @internal */
  constructor(core: Core) {
    this.#core = core;
  }

  /** One owner's value, if it has one. */
  get<Name extends keyof Values<G>>(name: Name, owner: Owner = "room"): Values<G>[Name] | undefined {
    return (this.#core.call({ shared: [name, owner] }) as [Owner, Values<G>[Name]][])[0]?.[1];
  }

  /** Every owner's value. */
  all<Name extends keyof Values<G>>(name: Name): [Owner, Values<G>[Name]][] {
    return this.#core.call({ shared: [name, null] }) as [Owner, Values<G>[Name]][];
  }
}
