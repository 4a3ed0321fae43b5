/** The few solids and finishes that every model is made of. */

import type { Point } from "foretick";
import * as three from "three";
import { RoundedBoxGeometry } from "three/addons/geometries/RoundedBoxGeometry.js";
import type { Shape } from "./arena.js";

export const DARK = "#434b5c";
export const LIGHT = "#eef1f5";

export function matt(color: string): three.Material {
  return new three.MeshPhongMaterial({ color, shininess: 45, specular: "#2a2a2a" });
}

export function glow(color: string, opacity = 1): three.MeshBasicMaterial {
  const transparent = opacity < 1;
  return new three.MeshBasicMaterial({ color, opacity, transparent, depthWrite: !transparent, toneMapped: false });
}

export function part(geometry: three.BufferGeometry, material: three.Material, at: Point = [0, 0, 0]): three.Mesh {
  const mesh = new three.Mesh(geometry, material);
  mesh.castShadow = mesh.receiveShadow = !material.transparent;
  mesh.position.set(...at);
  return mesh;
}

export function block(size: Point, material: three.Material, at?: Point, rounding = 0.3): three.Mesh {
  return part(new RoundedBoxGeometry(...size, 2, rounding * Math.min(...size)), material, at);
}

export function group(at: Point, ...parts: three.Object3D[]): three.Group {
  const whole = new three.Group();
  whole.position.set(...at);
  return parts.length > 0 ? whole.add(...parts) : whole;
}

export function solid(shape: Shape, sides = 24): three.BufferGeometry {
  if ("sphere" in shape) return new three.SphereGeometry(shape.sphere.radius, sides, sides / 2);
  if ("box" in shape) return new three.BoxGeometry(...shape.box.half_extents).scale(2, 2, 2);
  const { radius, height } = shape.capsule;
  return new three.CapsuleGeometry(radius, Math.max(0, height - 2 * radius), sides / 3, sides);
}
