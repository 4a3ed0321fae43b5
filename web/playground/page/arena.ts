/** The bundled game's types, and the questions that `src/lib.rs` answers. */

import type { Entity as AnyEntity, Point } from "foretick";
import { Vector3 } from "three";
import type { Input, State } from "./wasm/fields.js";

export type Shape =
  | { sphere: { radius: number } }
  | { capsule: { radius: number; height: number } }
  | { box: { half_extents: Point } };

export interface Mesh {
  vertices: Point[];
  triangles: Point[];
}

export interface Setup {
  mode: "Arena" | "Free";
  mesh: Mesh;
  layered: [Mesh, layers: number][];
  spawns: Point[];
  player: { radius: number; height: number; crouch_height: number; step_height: number; slope_limit: number };
  platforms: { shape: Shape }[];
  crates: [{ shape: Shape; mass: number }, Point][];
}

export interface Verdict {
  path: [Point, Point];
  rewound: number;
  clamped: boolean;
  target: { hit: boolean; shape: Shape; rewound: { position: Point }; present: { position: Point } | null } | null;
}

/** Each has one of these keys. */
export interface Report {
  /** One with no name is from the server. */
  Chat?: { name: string; text: string };
  Killed?: { victim: number; by: number | null };
  Explosion?: { at: Point; by: number | null };
  Named?: { player: number; name: string };
  Fired?: { by: number; distance: number };
  Judged?: Verdict;
}

export interface Arena {
  Input: Input;
  State: State;
  Setup: Setup;
  Event: Report | "Follow";
  Effect: { explosion?: Point; land?: number };
  Shared: { Name: string; Score: number };
}

export type Entity = AnyEntity<Arena>;
export type Fighter = Extract<Entity, { kind: "Fighter" }>;

/** How a fighter carries itself: its hips' yaw in degrees, its speed, and its stack's sway. */
export interface Animation {
  id: number;
  facing: number;
  speed: number;
  stack: Point[];
}

export interface Contact {
  point: Point;
  normal: Point;
}

export interface Feeling {
  ground: Contact | null;
  contacts: Contact[];
}

/** A client or a replay. */
export interface Asked {
  ask(question: unknown): unknown;
}

export function animate(source: Asked, seconds: number, blocks: number): Animation[] {
  return source.ask({ animate: { seconds, blocks } }) as Animation[];
}

export function feel(source: Asked): Feeling {
  return source.ask("feel") as Feeling;
}

/** How far a ball gets through the level, and with a `shooter` through everything that is not theirs. */
export function cast(source: Asked, from: Vector3, way: Vector3, range: number, radius = 0, shooter?: number): number {
  return source.ask({ cast: { from: from.toArray(), direction: way.toArray(), range, radius, shooter } }) as number;
}

export function fighterOf(entities: readonly Entity[], player: number | undefined): Fighter | undefined {
  return entities.find((entity): entity is Fighter => entity.kind === "Fighter" && entity.player === player);
}

export function heightOf({ state }: Fighter, { player }: Setup): number {
  return state.body.crouched ? player.crouch_height : player.height;
}

export function eyeOf(fighter: Fighter, setup: Setup): Vector3 {
  const { x, y, z } = fighter.state.body.position;
  return new Vector3(x, y + heightOf(fighter, setup) - setup.player.radius / 2, z);
}

/** In degrees. Yaw 0 faces -Z, and positive turns left. */
export interface Look {
  yaw: number;
  pitch: number;
}

export const RADIANS = Math.PI / 180;

export function wayOf({ yaw, pitch }: Look): Vector3 {
  return new Vector3().setFromSphericalCoords(1, (90 - pitch) * RADIANS, (yaw + 180) * RADIANS);
}
