import { Alarm } from "./alarm.js";
import type { Core } from "./core.js";
import { Farewell, messageOf, type Reason } from "./farewell.js";
import type { Route, Transport } from "./transport.js";
import type { Phase } from "./types.js";

/** What the core wants done with the connection of a number. */
type Action = { id: number } & (
  | { type: "dial"; route: number }
  | { type: "write"; bytes: number[] }
  | { type: "close"; keepSeat: boolean }
);

/** What the core says after it has run the ticks that were due. */
export interface Status {
  phase: Phase;
  seated: boolean;
  actions: Action[];
  /** The connection on which datagrams go. */
  current: number | null;
  /** When to run it again, unless it has finished. */
  dueMs: number | null;
  loading?: number | null;
  notices: unknown[];
  farewell: { reason: Reason; message: string } | null;
}

/** Moves bytes between a core and its connections, and wakes the core when it asks. */
export class Driver {
  readonly #core: Core;
  readonly #routes: Route[];
  readonly #alarm = new Alarm(() => this.run());
  readonly #stopped = new AbortController();
  readonly #report: (status: Status) => void;
  readonly #transports = new Map<number, Transport>();

  constructor(core: Core, routes: Route[], report: (status: Status) => void) {
    this.#core = core;
    this.#routes = routes;
    this.#report = report;
    const { signal } = this.#stopped;
    // A hidden page never hears of the keys going up.
    const release = () => document.hidden && core.call("release");
    // A browser closes the connections of a page that it freezes, in a way that gives up the seat.
    const keepSeat = () => {
      for (const id of this.#closeAll(true)) core.call({ closed: [id, "the page was frozen"] });
    };
    if (typeof document !== "undefined") {
      document.addEventListener("visibilitychange", release, { signal });
      document.addEventListener("freeze", keepSeat, { signal });
    }
    // A page that is going away cannot wait for the server's answer.
    const depart = () => {
      this.leave();
      this.#stop();
    };
    addEventListener("pagehide", depart, { signal });
  }

  /** Runs the ticks that are due, after `first`, and does what comes of them. */
  run(first?: () => void): void {
    if (this.#stopped.signal.aborted) return;
    let status: Status;
    try {
      first?.();
      const now = performance.now();
      status = this.#core.call("update", now) as Status;
      for (const action of status.actions) this.#act(action);
      for (const datagram of this.#core.transmit(now)) this.#transports.get(status.current ?? -1)?.send(datagram);
    } catch (error) {
      const message = `the game has crashed (${messageOf(error)}); the console has the cause`;
      const farewell = new Farewell("Crashed", message);
      status = { phase: "ended", seated: false, actions: [], current: null, dueMs: null, notices: [], farewell };
    }
    if (status.dueMs === null) this.#stop();
    else this.#alarm.set(status.dueMs);
    this.#report(status);
  }

  leave(): void {
    this.run(() => this.#core.call("leave"));
  }

  #act(action: Action): void {
    const { id } = action;
    if (action.type === "dial") {
      const transport = this.#routes[action.route]?.({
        opened: () => this.run(() => this.#core.call({ opened: id })),
        received: (reliable, bytes) => this.run(() => this.#core.receive(id, reliable, bytes)),
        closed: (why) => this.run(() => this.#core.call({ closed: [id, why] })),
      });
      if (transport) this.#transports.set(id, transport);
    } else if (action.type === "write") {
      this.#transports.get(id)?.write(Uint8Array.from(action.bytes));
    } else {
      this.#transports.get(id)?.close(action.keepSeat);
      this.#transports.delete(id);
    }
  }

  /** Returns their numbers. */
  #closeAll(keepSeat: boolean): number[] {
    const ids = [...this.#transports.keys()];
    for (const id of ids) this.#act({ type: "close", id, keepSeat });
    return ids;
  }

  #stop(): void {
    this.#stopped.abort();
    this.#alarm.stop();
    this.#closeAll(false);
  }
}
