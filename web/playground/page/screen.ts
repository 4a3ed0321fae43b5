import type { Entity } from "./arena.js";
import type { Controls } from "./controls.js";
import type { Panel } from "./panel.js";
import type { Renderer } from "./renderer.js";

/** The parts of the page that outlast a match or a replay. */
export interface Shell {
  renderer: Renderer;
  panel: Panel;
  controls: Controls;
}

/** A live match or a replay. One is on at a time. */
export interface Screen {
  /** What the latest frame showed. */
  readonly entities: readonly Entity[];
  /** Prepares a frame, this many seconds after the last. */
  frame(seconds: number): void;
  close(): void;
}
