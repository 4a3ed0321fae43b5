import type { Entity } from "./arena.js";
import type { Controls } from "./controls.js";
import type { Panel } from "./panel.js";
import type { Stage } from "./stage.js";

/** The parts of the page that outlast a show. */
export interface Theatre {
  stage: Stage;
  panel: Panel;
  controls: Controls;
}

/** A live match or a replay. One is on at a time. */
export interface Show {
  /** What the latest frame showed. */
  readonly entities: readonly Entity[];
  /** Sets the stage for a frame, this many seconds after the last. */
  frame(seconds: number): void;
  close(): void;
}
