/** The models of everything but fighters. */

import * as three from "three";
import type { Entity, Setup, Shape } from "./arena.js";
import { GHOST, WARNING } from "./palette.js";
import { block, DARK, glow, group, LIGHT, matt, part, solid } from "./parts.js";

function drone(colour: string): three.Object3D {
  const rotors = [-0.22, 0.22].flatMap((x) =>
    [-0.22, 0.22].map((z) =>
      group(
        [x, 0.03, z],
        part(new three.TorusGeometry(0.125, 0.02, 8, 24).rotateX(Math.PI / 2), matt(colour)),
        part(new three.CylinderGeometry(0.11, 0.11, 0.004, 20), glow(LIGHT, 0.35)),
        part(new three.CylinderGeometry(0.025, 0.03, 0.06, 10), matt(DARK)),
      ),
    ),
  );
  const arms = [1, -1].map((side) => block([0.62, 0.03, 0.045], matt(DARK)).rotateY((side * Math.PI) / 4));
  const eye = part(new three.SphereGeometry(0.045, 12, 8), glow(GHOST), [0, 0, -0.15]);
  return group([0, 0, 0], block([0.2, 0.13, 0.32], matt(LIGHT), undefined, 0.45), eye, ...arms, ...rotors);
}

/** The heavier a crate, the darker. */
function crate({ shape, mass }: { shape: Shape; mass: number }): three.Object3D {
  const paint = matt(mass < 10 ? WARNING : mass < 100 ? "#d9822b" : "#56627a");
  if (!("box" in shape)) return part(solid(shape), paint);
  const [x, y, z] = shape.box.half_extents;
  const straps = [-0.55, 0.55].map((along) => block([0.2 * x, 2.04 * y, 2.04 * z], matt(DARK), [along * x, 0, 0]));
  return group([0, 0, 0], block([2 * x, 2 * y, 2 * z], paint, undefined, 0.06), ...straps);
}

function platform(shape: Shape): three.Object3D {
  if (!("box" in shape)) return part(solid(shape), matt(DARK));
  const [x, y, z] = shape.box.half_extents;
  return group(
    [0, 0, 0],
    block([2 * x, 2 * y, 2 * z], matt("#4a566c"), undefined, 0.12),
    part(new three.BoxGeometry(2 * x + 0.01, 0.3 * y, 2 * z + 0.01), glow(GHOST), [0, 0.3 * y, 0]),
    part(new three.BoxGeometry(1.76 * x, 0.02, 1.76 * z), matt("#1597ad"), [0, y, 0]),
    part(new three.BoxGeometry(1.6 * x, 0.03, 1.6 * z), matt("#8593ab"), [0, y, 0]),
  );
}

export function buildProp(entity: Entity, setup: Setup, colour: string): three.Object3D {
  if (entity.kind === "Drone") return drone(colour);
  const boxed = entity.kind === "Crate" && setup.crates[entity.state.index];
  if (boxed) return crate(boxed[0]);
  const slab = entity.kind === "Platform" && setup.platforms[entity.state.index];
  if (slab) return platform(slab.shape);
  const band = part(new three.TorusGeometry(0.1, 0.025, 8, 16), glow(WARNING));
  return part(new three.SphereGeometry(0.1, 14, 10), matt(DARK)).add(band);
}

export function poseProp(model: three.Object3D, entity: Exclude<Entity, { kind: "Fighter" }>): void {
  const { position, rotation } =
    entity.kind === "Drone" ? entity.state : entity.kind === "Platform" ? entity.state.state : entity.state.body;
  model.position.copy(position);
  model.quaternion.set(rotation.x, rotation.y, rotation.z, rotation.w).normalize();
}
