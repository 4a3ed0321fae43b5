import * as three from "three";
import { glow, part } from "./parts.js";
import { discard } from "./renderer.js";

const MOST_FLASHES = 96;

interface Flash {
  mesh: three.Mesh;
  seconds: number;
  age: number;
  /** Called with the share of its life that is over. */
  grow(share: number): void;
  /** The predicted effect that it shows. */
  effect: number | undefined;
}

/** A bar from one point to another. */
export function beam(from: three.Vector3, to: three.Vector3, radius: number, material: three.Material): three.Mesh {
  const length = from.distanceTo(to);
  const geometry = new three.CylinderGeometry(radius, radius, length, 6, 1, true);
  const mesh = part(geometry.rotateX(Math.PI / 2).translate(0, 0, length / 2), material, from.toArray());
  mesh.lookAt(to);
  return mesh;
}

/** Tracers, sparks and blasts, which fade by themselves. */
export class Flashes extends three.Group {
  #flashes: Flash[] = [];

  #start(mesh: three.Mesh, seconds: number, grow: Flash["grow"], effect?: number): void {
    if (this.#flashes.length >= MOST_FLASHES) return discard(mesh);
    this.#flashes.push({ mesh, seconds, age: 0, grow, effect });
    this.add(mesh);
    grow(0);
  }

  #ball(at: three.Vector3, radius: number, colour: string, seconds: number, effect?: number): void {
    const ball = part(new three.SphereGeometry(radius, 20, 12), glow(colour, 0.9), at.toArray());
    this.#start(ball, seconds, (share) => ball.scale.setScalar(0.3 + 0.7 * Math.sqrt(share)), effect);
  }

  ring(at: three.Vector3, radius: number, effect?: number): void {
    const geometry = new three.RingGeometry(0.9 * radius, radius, 40).rotateX(-Math.PI / 2);
    const ring = part(geometry, glow("#ffffff", 0.9), [at.x, at.y + 0.03, at.z]);
    this.#start(ring, 0.4, (share) => ring.scale.setScalar(0.2 + 0.8 * Math.sqrt(share)), effect);
  }

  tracer(from: three.Vector3, to: three.Vector3, colour: string): void {
    const trail = beam(from, to, 0.018, glow(colour, 0.9));
    this.#start(trail, 0.22, (share) => trail.scale.set(1 - share, 1 - share, 1));
    this.#ball(from, 0.09, "#fff3c4", 0.06);
    this.#ball(to, 0.22, "#fff3c4", 0.18);
  }

  blast(at: three.Vector3, effect?: number): void {
    this.#ball(at, 1.5, "#fff0b8", 0.25, effect);
    this.#ball(at, 2.8, "#ff8a2b", 0.45, effect);
    this.ring(at, 5, effect);
  }

  /** Takes back a predicted effect that did not happen. */
  cancel(effect: number): void {
    for (const flash of this.#flashes) if (flash.effect === effect) flash.age = Infinity;
  }

  advance(seconds: number): void {
    this.#flashes = this.#flashes.filter((flash) => {
      const share = flash.age / flash.seconds;
      flash.age += seconds;
      if (share < 1) {
        flash.grow(share);
        (flash.mesh.material as three.Material).opacity = 0.9 * (1 - share);
      } else {
        discard(flash.mesh);
      }
      return share < 1;
    });
  }
}
