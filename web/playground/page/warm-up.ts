import { Group } from "three";
import type { Setup } from "./arena.js";
import { buildLevel } from "./level.js";
import { Ghost, Probe } from "./overlays.js";
import { ACCENT } from "./palette.js";
import { buildGun } from "./robot.js";
import { discard, type Renderer } from "./renderer.js";

const SAMPLE: Setup = {
  mode: "Free",
  mesh: { vertices: [[0, 0, 0], [0, 0, 1], [1, 0, 0]], triangles: [[0, 1, 2]] },
  layered: [],
  spawns: [],
  player: { radius: 0.4, height: 1.8, crouch_height: 1, step_height: 0.4, slope_limit: 45 },
  platforms: [],
  crates: [],
};

/**
 * Draws one of every finish, unseen. A shader is compiled at its first use, which blocks the page,
 * and in a match the client would take that for jitter and widen its buffers.
 */
export async function warmUp(renderer: Renderer): Promise<void> {
  const samples = new Group().add(buildLevel(SAMPLE), buildGun(ACCENT), new Ghost(SAMPLE), new Probe(SAMPLE));
  samples.traverse((part) => (part.frustumCulled = false));
  samples.position.z = 50;
  renderer.scene.add(samples);
  renderer.render();
  discard(samples);
  for (let waits = 0; waits < 100 && !renderer.isReady(); waits++) await new Promise((wake) => setTimeout(wake, 50));
}
