import { Core, type ExportedGame } from "./core.js";
import { Driver, type Status } from "./driver.js";
import { Farewell, messageOf } from "./farewell.js";
import { SharedValues } from "./shared.js";
import { findRoutes, type Route } from "./transport.js";
import type {
  ConnectOptions, Entity, GameTypes, Link, Moment, Notice, Phase, Sparse, Stats, Techniques,
} from "./types.js";

/** A player or a spectator in a room. It ticks by itself, whether or not the page draws. */
export class Client<G extends GameTypes> {
  /** Called with each thing that happens, in order, and also while the page is hidden. */
  onNotice: ((notice: Notice<G>) => void) | undefined;
  /** Called when `phase` changes. */
  onPhase: ((phase: Phase) => void) | undefined;
  /** Resolves when the connection has ended for good, with the reason. */
  readonly ended: Promise<Farewell>;
  /** The shared values that it holds, as of the latest frame. */
  readonly shared: SharedValues<G>;

  readonly #core: Core;
  readonly #driver: Driver;
  readonly #notices: Notice<G>[] = [];
  #phase: Phase = "joining";
  #loading: number | null = null;
  #welcome: [player: number, dt: number, setup: G["Setup"]] | undefined;

  /** @internal */
  static connect<G extends GameTypes>(game: ExportedGame, options: ConnectOptions): Promise<Client<G>> {
    const { address, fingerprints = [], websocket, signal, onProgress, room = "main", name = "player", ...rest } = options;
    return new Promise((resolve, reject) => {
      const routes = findRoutes(address, fingerprints, websocket);
      let core;
      try {
        core = new Core(game.connect(JSON.stringify({ room, name, routes: routes.map(({ length }) => length), ...rest })));
      } catch (error) {
        throw new Farewell("Setup", messageOf(error));
      }
      const client: Client<G> = new Client(core, routes.flat(), () => resolve(client), onProgress);
      const leave = () => client.leave();
      signal?.addEventListener("abort", leave);
      void client.ended.then(({ reason, message }) => {
        signal?.removeEventListener("abort", leave);
        reject(new Farewell(reason, `cannot join ${address}: ${message}`));
      });
      if (signal?.aborted) leave();
      client.#driver.run();
    });
  }

  private constructor(core: Core, routes: Route[], seated: () => void, onProgress?: (share: number) => void) {
    let end: (farewell: Farewell) => void;
    this.ended = new Promise((resolve) => (end = resolve));
    this.#core = core;
    this.shared = new SharedValues(core);
    this.#driver = new Driver(core, routes, (status) => {
      for (const notice of status.notices as Notice<G>[]) {
        if (notice.type === "mapChanged") this.#readWelcome();
        this.#notices.push(notice);
      }
      const [before, loading] = [this.#loading, status.loading ?? null];
      this.#loading = loading;
      if (loading !== null && loading !== before) queueMicrotask(() => onProgress?.(loading));
      if (status.farewell) end(new Farewell(status.farewell.reason, status.farewell.message));
      if (this.#welcome) {
        this.#announce(status);
      } else if (status.seated && !status.farewell) {
        // The caller sets its handlers before the next report.
        this.#readWelcome();
        seated();
      }
    });
  }

  #readWelcome(): void {
    this.#welcome = this.#core.call("welcome") as [number, number, G["Setup"]];
  }

  #announce({ phase }: Status): void {
    // A handler that throws must not take the connection with it.
    try {
      if (phase !== this.#phase) this.onPhase?.((this.#phase = phase));
      this.#phase = phase;
      for (let notice; (notice = this.#notices.shift()); ) this.onNotice?.(notice);
    } catch (error) {
      reportError(error);
    }
  }

  get phase(): Phase {
    return this.#phase;
  }

  /** This client's id. */
  get player(): number {
    return this.#welcome?.[0] ?? 0;
  }

  /** The length of a tick, in seconds. */
  get dt(): number {
    return this.#welcome?.[1] ?? 0;
  }

  /** While it loads the room's new map, the share of the download that has come, from 0 to 1. */
  get loading(): number | null {
    return this.#loading;
  }

  /** The level and the settings, from the server. It is another after a `mapChanged` notice. */
  get setup(): G["Setup"] {
    return this.#welcome?.[2];
  }

  /**
   * Sets what the player is holding, until the next call or until the page is hidden. Call it on
   * each frame or on each change: no press is lost, however short. What is left out has its default.
   */
  setInput(input: Sparse<G["Input"]>): void {
    this.#core.call({ input });
    this.#driver.run();
  }

  /** What to draw now. Call it once a frame: the next shot is aimed at what it returned. */
  draw(): Entity<G>[] {
    this.#driver.run();
    return this.#core.call("draw") as Entity<G>[];
  }

  /** Sends an event reliably and in order. It throws if that is malformed, too large or one too many. */
  send(event: G["Event"]): void {
    this.#core.call({ send: event });
    this.#driver.run();
  }

  /** Asks the game's `Extension`, about the latest frame. */
  ask(question: unknown): unknown {
    return this.#core.call({ ask: question });
  }

  /** The newest prediction. */
  predicted(): Moment<G> {
    return this.#moment("predicted");
  }

  /** The server's newest word on the same entities. */
  confirmed(): Moment<G> {
    return this.#moment("confirmed");
  }

  #moment(request: string): Moment<G> {
    const [tick, entities] = this.#core.call(request) as [number, Entity<G>[]];
    return { tick, entities };
  }

  stats(): Stats {
    return this.#core.call("stats") as Stats;
  }

  /** Replaces the damage done to its datagrams. It throws if a figure is out of range. */
  setLink(link: Link): void {
    this.#core.call({ link });
  }

  setTechniques(techniques: Techniques): void {
    this.#core.call({ techniques });
  }

  /** Gives up the seat, after the events that are on their way. */
  leave(): void {
    this.#driver.leave();
  }
}
