const TIMER = "let t; onmessage = (e) => { clearTimeout(t); t = setTimeout(() => postMessage(0), e.data) }";

/**
 * A timer that runs in a worker. A hidden page gets no animation frames, and its own timers are
 * slowed to one a second or less, but a worker's messages still reach it at once.
 */
export class Alarm {
  readonly #ring: () => void;
  readonly #source = URL.createObjectURL(new Blob([TIMER], { type: "text/javascript" }));
  #worker: Worker | undefined;
  #timer: ReturnType<typeof setTimeout> | undefined;
  #due = Infinity;

  constructor(ring: () => void) {
    this.#ring = () => {
      this.#due = Infinity;
      ring();
    };
    // A content security policy can forbid the worker. The page's own timer is the next best.
    try {
      this.#worker = new Worker(this.#source);
      this.#worker.onmessage = this.#ring;
      this.#worker.onerror = () => {
        this.#worker = undefined;
        this.#ring();
      };
    } catch {
      this.#worker = undefined;
    }
  }

  /** Rings at `due`, on the clock of `performance.now()`, unless it is set to ring sooner. */
  set(due: number): void {
    if (due > this.#due - 1) return;
    this.#due = due;
    const wait = Math.max(0, Math.ceil(due - performance.now()));
    if (this.#worker) {
      this.#worker.postMessage(wait);
    } else {
      clearTimeout(this.#timer);
      this.#timer = setTimeout(this.#ring, wait);
    }
  }

  stop(): void {
    this.#worker?.terminate();
    clearTimeout(this.#timer);
    URL.revokeObjectURL(this.#source);
  }
}
