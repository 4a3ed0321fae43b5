/** What the netcode and the controller know, drawn into the world. */

import * as three from "three";
import { heightOf, type Entity, type Feeling, type Fighter, type Setup, type Shape, type Verdict } from "./arena.js";
import { beam } from "./flashes.js";
import { CAPSULE, GHOST, REWIND, WARNING } from "./palette.js";
import { glow, group, part, solid } from "./parts.js";
import { discard } from "./renderer.js";

/** A finish that is clear in a shape's middle and bright at its rim, and fades near the camera. */
function hologram(colour: string, strength = 1): three.Material {
  return new three.ShaderMaterial({
    transparent: true,
    depthWrite: false,
    uniforms: { colour: { value: new three.Color(colour) }, strength: { value: strength } },
    vertexShader: `
      varying vec3 facing, sight;
      void main() {
        facing = normalMatrix * normal;
        sight = (modelViewMatrix * vec4(position, 1.0)).xyz;
        gl_Position = projectionMatrix * vec4(sight, 1.0);
      }`,
    fragmentShader: `
      uniform vec3 colour;
      uniform float strength;
      varying vec3 facing, sight;
      void main() {
        float rim = 1.0 - abs(dot(normalize(facing), normalize(sight)));
        gl_FragColor = vec4(colour, strength * (0.1 + 0.9 * rim * rim) * smoothstep(0.5, 3.5, length(sight)));
        #include <colorspace_fragment>
      }`,
  });
}

const HOLOGRAMS = { ghost: hologram(GHOST), rewound: hologram(REWIND), present: hologram("#ffffff", 0.5) };

/** A fighter's capsule, standing and crouched, of which one shows. */
class Hull extends three.Group {
  readonly #setup: Setup;

  constructor(setup: Setup, build: (shape: Shape) => three.Object3D) {
    super();
    this.#setup = setup;
    const { radius, height, crouch_height } = setup.player;
    this.add(...[height, crouch_height].map((height) => build({ capsule: { radius, height } })));
  }

  follow(fighter: Fighter | undefined): void {
    this.visible = fighter !== undefined;
    if (!fighter) return;
    this.position.copy(fighter.state.body.position).y += heightOf(fighter, this.#setup) / 2;
    this.children.forEach((child, at) => (child.visible = at === Number(fighter.state.body.crouched)));
  }
}

/** Where the server last said that the player's fighter and drone are. */
export class Ghost extends three.Group {
  readonly #hull: Hull;
  readonly #drone = part(solid({ sphere: { radius: 0.3 } }), HOLOGRAMS.ghost);

  constructor(setup: Setup) {
    super();
    this.#hull = new Hull(setup, (shape) => part(solid(shape), HOLOGRAMS.ghost));
    this.add(this.#hull, this.#drone);
  }

  follow(confirmed: readonly Entity[]): void {
    this.#hull.follow(confirmed.find((entity) => entity.kind === "Fighter"));
    const drone = confirmed.find((entity) => entity.kind === "Drone");
    this.#drone.visible = drone !== undefined;
    if (drone) this.#drone.position.copy(drone.state.position);
  }
}

/** A disc on a surface, with an arrow along its normal. It shows through whatever is in front. */
function pin(colour: string): three.Group {
  const material = Object.assign(glow(colour, 0.95), { depthTest: false, side: three.DoubleSide });
  return group(
    [0, 0, 0],
    part(new three.RingGeometry(0.1, 0.15, 24).rotateX(Math.PI / 2), material),
    part(new three.CylinderGeometry(0.012, 0.012, 0.4, 6), material, [0, 0.2, 0]),
    part(new three.ConeGeometry(0.045, 0.12, 10), material, [0, 0.45, 0]),
  );
}

/** The player's capsule, how far down it looks for ground, what it stands on and what it runs into. */
export class Probe extends three.Group {
  readonly #hull: Hull;
  readonly #reach: three.Mesh;
  readonly #pins = [CAPSULE, WARNING, WARNING, WARNING, WARNING].map(pin);

  constructor(setup: Setup) {
    super();
    const wire = new three.LineBasicMaterial({ color: CAPSULE, transparent: true, opacity: 0.55 });
    const cage = (shape: Shape) => new three.LineSegments(new three.EdgesGeometry(solid(shape, 12), 1), wire);
    this.#hull = new Hull(setup, cage);
    const down = new three.Vector3(0, -setup.player.step_height, 0);
    this.#reach = beam(new three.Vector3(), down, 0.012, Object.assign(glow(CAPSULE, 0.6), { depthTest: false }));
    this.add(this.#hull, this.#reach, ...this.#pins);
  }

  follow(fighter: Fighter, { ground, contacts }: Feeling, dt: number): void {
    const { position, velocity } = fighter.state.body;
    this.#hull.follow(fighter);
    this.#reach.position.copy(position);
    this.#pins.forEach((marker, at) => {
      const contact = at === 0 ? ground : contacts[at - 1];
      marker.visible = Boolean(contact);
      if (!contact) return;
      // The controller felt it a tick ahead of the frame.
      const normal = new three.Vector3(...contact.normal);
      const slide = new three.Vector3().copy(velocity).projectOnPlane(normal);
      marker.position.set(...contact.point).addScaledVector(slide, -dt);
      marker.quaternion.setFromUnitVectors(three.Object3D.DEFAULT_UP, normal);
    });
  }
}

/** The last shot as the server judged it: its path, its target then, and faintly its target by now. */
export class Rewind extends three.Group {
  show({ path: [from, to], target }: Verdict): void {
    [...this.children].forEach(discard);
    const [start, end] = [new three.Vector3(...from), new three.Vector3(...to)];
    // Its first metre would pass through the shooter's camera.
    start.lerp(end, Math.min(1, 1 / start.distanceTo(end)));
    this.add(beam(start, end, 0.005, glow(REWIND, 0.7)), part(new three.SphereGeometry(0.06), glow(REWIND), to));
    if (!target) return;
    this.add(part(solid(target.shape), HOLOGRAMS.rewound, target.rewound.position));
    if (target.present) this.add(part(solid(target.shape), HOLOGRAMS.present, target.present.position));
  }
}
