import type { Point } from "foretick";
import * as three from "three";
import { RADIANS, type Animation, type Fighter } from "./arena.js";
import { block, DARK, glow, group, LIGHT, matt } from "./parts.js";

const BLOCKS = ["#ff7a3d", "#ffc94d", "#35d6a4", "#4d9dff", "#b48cff", "#ff5fb0"];

export function buildGun(colour: string): three.Group {
  return group(
    [0, 0, 0],
    block([0.09, 0.13, 0.42], matt(LIGHT), [0, 0, -0.1]),
    block([0.1, 0.05, 0.24], matt(colour), [0, 0.05, -0.06]),
    block([0.055, 0.06, 0.3], matt(DARK), [0, 0.005, -0.38]),
    block([0.06, 0.16, 0.08], matt(DARK), [0, -0.1, 0.02]),
    block([0.095, 0.018, 0.2], glow("#9ff0ff"), [0, -0.015, -0.16]),
  );
}

/** Carried blocks. Their sway is in the world's axes, so its parent must not turn. */
export class Stack extends three.Group {
  sway(offsets: readonly Point[], yaw: number): void {
    while (this.children.length < offsets.length) {
      this.add(block([0.25, 0.16, 0.25], matt(BLOCKS[this.children.length % BLOCKS.length] ?? LIGHT), undefined, 0.18));
    }
    this.children.forEach((child, at) => {
      const offset = offsets[at];
      const below: Point = offsets[at - 1] ?? [0, 0, 0];
      child.visible = offset !== undefined;
      if (!offset) return;
      child.position.set(...offset).y += 0.08;
      child.rotation.set(2 * (offset[2] - below[2]), yaw + 0.12 * Math.sin(5 * at), 2 * (below[0] - offset[0]), "XZY");
    });
  }
}

/** A fighter, built 1.8 m tall: its hips face where it goes, and its chest where it aims. */
export class Robot extends three.Group {
  readonly #legs: three.Object3D[];
  readonly #hips: three.Group;
  readonly #head: three.Group;
  readonly #arms: three.Group;
  readonly #chest: three.Group;
  readonly #body: three.Group;
  #stride = 0;
  #swing = 0;
  #crouch = 0;
  #fall = 0;

  constructor(colour: string, height: number) {
    super();
    const [paint, dark, light] = [matt(colour), matt(DARK), matt(LIGHT)];
    this.#legs = [-0.14, 0.14].map((x) =>
      group(
        [x, 0, 0],
        block([0.17, 0.4, 0.19], dark, [0, -0.2, 0]),
        block([0.2, 0.36, 0.22], light, [0, -0.53, 0]),
        block([0.21, 0.12, 0.33], paint, [0, -0.72, -0.04]),
      ),
    );
    this.#hips = group([0, 0.78, 0], block([0.42, 0.18, 0.26], dark, [0, 0.04, 0]), ...this.#legs);
    this.#head = group(
      [0, 0.78, 0],
      block([0.4, 0.34, 0.38], light, [0, 0.05, 0], 0.4),
      block([0.34, 0.17, 0.12], dark, [0, 0.05, -0.15], 0.45),
      block([0.24, 0.04, 0.02], glow("#9ff0ff"), [0, 0.055, -0.21]),
      block([0.1, 0.06, 0.36], paint, [0, 0.21, 0.02]),
    );
    this.#arms = group(
      [0, 0.5, 0],
      ...[-0.35, 0.35].map((x) => block([0.19, 0.22, 0.26], light, [x, 0, 0], 0.4)),
      block([0.13, 0.42, 0.14], dark, [-0.36, -0.26, -0.02]),
      block([0.13, 0.14, 0.36], dark, [0.35, -0.12, -0.16]),
      group([0.33, -0.02, -0.38], buildGun(colour)),
    );
    this.#chest = group(
      [0, 0.78, 0],
      block([0.54, 0.5, 0.36], paint, [0, 0.37, 0], 0.35),
      block([0.26, 0.14, 0.05], light, [0, 0.44, -0.18]),
      block([0.34, 0.36, 0.12], dark, [0, 0.38, 0.21]),
      block([0.32, 0.05, 0.34], dark, [0, 0.22, 0.38]),
      this.#head,
      this.#arms,
    );
    this.#body = group([0, 0, 0], this.#hips, this.#chest);
    this.#body.scale.setScalar(height / 1.8);
    this.add(this.#body);
  }

  /** Where its stack stands, in the world. */
  tray(): three.Vector3 {
    return this.#chest.localToWorld(new three.Vector3(0, 0.245, 0.42));
  }

  pose({ state: { body, health } }: Fighter, animation: Animation | undefined, seconds: number): void {
    const ease = (value: number, target: number) => three.MathUtils.damp(value, target, 14, seconds);
    const speed = Math.min(animation?.speed ?? 0, 9);
    this.#crouch = ease(this.#crouch, Number(body.crouched));
    this.#fall = ease(this.#fall, Number(health === 0));
    this.#swing = ease(this.#swing, body.grounded ? Math.min(speed / 6, 1) * 0.8 : 0.5);
    if (body.grounded) this.#stride += Math.sqrt(speed) * 5 * seconds;

    this.position.copy(body.position).y += 0.25 * this.#fall;
    this.#body.rotation.set(1.5 * this.#fall, body.yaw * RADIANS, 0, "YXZ");
    // Past a quarter turn the hips would wring the waist, so it walks backward.
    const twist = ((animation?.facing ?? body.yaw) - body.yaw) * RADIANS;
    this.#hips.rotation.y = 0.8 * Math.asin(Math.sin(twist)) * Math.tanh(4 * Math.cos(twist)) * Math.min(speed, 1);
    this.#hips.scale.y = 1 - 0.7 * this.#crouch;
    this.#hips.position.y = 0.78 * this.#hips.scale.y;
    this.#chest.position.y = this.#hips.position.y + 0.04 * this.#swing * Math.cos(2 * this.#stride);
    this.#chest.rotation.x = -0.5 * this.#crouch - 0.08 * this.#swing;
    this.#head.rotation.x = 0.6 * body.pitch * RADIANS - this.#chest.rotation.x;
    this.#arms.rotation.x = body.pitch * RADIANS - this.#chest.rotation.x;
    this.#legs.forEach((leg, side) => (leg.rotation.x = this.#swing * Math.sin(this.#stride + side * Math.PI)));
  }
}
