import { Alarm } from "./alarm.js";
import type { Core } from "./core.js";
import { Farewell, messageOf, type Reason } from "./farewell.js";
import { Line, type Listener, type Route } from "./line.js";
import type { Phase } from "./types.js";

/** The first wait between two dials, and the longest. Browsers punish a page for each that fails. */
const REDIAL_MS = { first: 500, longest: 8000 };

/** What the core says after it has run the ticks that were due. */
export interface Status {
  phase: Phase;
  seated: boolean;
  dial: boolean;
  dueMs: number;
  notices: unknown[];
  farewell: { reason: Reason; message: string } | null;
}

/** Moves bytes between a core and its connections, and wakes the core when it asks. */
export class Pump implements Listener {
  readonly #core: Core;
  readonly #route: Route;
  readonly #alarm = new Alarm(() => this.run());
  readonly #stopped = new AbortController();
  readonly #report: (status: Status) => void;
  /** The connection in use, and one that is being made to take its place. */
  #line: Line | undefined;
  #dialling: Line | undefined;
  #nextDial = 0;
  #redialMs = REDIAL_MS.first;

  constructor(core: Core, route: Route, report: (status: Status) => void) {
    this.#core = core;
    this.#route = route;
    this.#report = report;
    const { signal } = this.#stopped;
    // A hidden page never hears of the keys going up.
    const release = () => document.hidden && core.call("release");
    // A browser closes the connections of a page that it freezes, in a way that gives up the seat.
    const keepSeat = () => this.#line && this.closed(this.#line, "the page was frozen");
    if (typeof document !== "undefined") {
      document.addEventListener("visibilitychange", release, { signal });
      document.addEventListener("freeze", keepSeat, { signal });
    }
    addEventListener("pagehide", () => this.leave(false), { signal });
  }

  /** Runs the ticks that are due, after `first`, and sends what comes of them. */
  run(first?: () => void): void {
    if (this.#stopped.signal.aborted) return;
    let status: Status;
    try {
      first?.();
      const now = performance.now();
      status = this.#core.call("update", now) as Status;
      for (const bytes of this.#core.transmit(true, now)) this.#line?.write(bytes);
      for (const datagram of this.#core.transmit(false, now)) this.#line?.send(datagram);
    } catch (error) {
      const message = `the game has crashed (${messageOf(error)}); the console has the cause`;
      const farewell = new Farewell("Crashed", message);
      status = { phase: "ended", seated: false, dial: false, dueMs: 0, notices: [], farewell };
    }
    this.#dial(status);
    if (status.farewell) {
      this.#stopped.abort();
      this.#alarm.stop();
      this.#line?.leave(true);
    } else {
      this.#alarm.set(status.dueMs);
    }
    this.#report(status);
  }

  leave(linger: boolean): void {
    this.run(() => this.#core.call("leave"));
    if (!linger) this.#line?.leave(false);
  }

  #dial({ dial, phase }: Status): void {
    if (!dial) {
      this.#dialling?.drop();
      this.#dialling = undefined;
      if (phase === "playing") this.#redialMs = REDIAL_MS.first;
    } else if (!this.#dialling && performance.now() >= this.#nextDial) {
      this.#nextDial = performance.now() + this.#redialMs;
      this.#redialMs = Math.min(2 * this.#redialMs, REDIAL_MS.longest);
      this.#dialling = new Line(this.#route, this);
    }
  }

  opened(line: Line): void {
    if (line !== this.#dialling) return line.drop();
    this.#line?.drop();
    [this.#line, this.#dialling] = [line, undefined];
    this.run(() => this.#core.call("opened"));
  }

  received(line: Line, reliable: boolean, bytes: Uint8Array): void {
    if (line === this.#line) this.run(() => this.#core.receive(reliable, bytes));
  }

  closed(line: Line, why: string): void {
    if (line === this.#dialling) {
      this.#dialling = undefined;
      // The old connection may yet recover.
      if (this.#line) return;
      why = `no server answered with an accepted certificate. The browser says: ${why}`;
    } else if (line === this.#line) {
      this.#line = undefined;
      line.drop();
    } else {
      return;
    }
    this.run(() => this.#core.call({ closed: why }));
  }
}
