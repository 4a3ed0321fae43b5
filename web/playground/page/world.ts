import * as three from "three";
import {
  animate, cast, eyeOf, fighterOf, RADIANS, wayOf,
  type Asked, type Entity, type Fighter, type Look, type Setup,
} from "./arena.js";
import { Flashes } from "./flashes.js";
import { buildLevel } from "./level.js";
import { ACCENT, colourOf } from "./palette.js";
import { buildProp, poseProp } from "./props.js";
import { buildGun, Robot, Stack } from "./robot.js";
import { discard, type Renderer } from "./renderer.js";

/** Where the camera is in third person, from the eye and from the drone: right, up and back. */
const BOOM = { fighter: new three.Vector3(1.0, 0.35, 4.4), drone: new three.Vector3(0, 0.55, 2.1) };
const LENS_RADIUS = 0.2;
/** A wall can push the camera nearer to the carried stack than this, in metres. It would then fill the view. */
const STACK_CLEARANCE = 2;

/** What one frame shows, and how. */
export interface Frame {
  entities: readonly Entity[];
  /** The player whom the camera follows. */
  focus: number | undefined;
  look: Look;
  thirdPerson: boolean;
  blocks: number;
  /** The world's time since the last frame. */
  seconds: number;
}

/** A match as it is drawn: its level, a model for each entity, and the camera that follows one player. */
export class World extends three.Group {
  readonly flashes = new Flashes();
  readonly #renderer: Renderer;
  readonly #source: Asked;
  readonly #setup: Setup;
  readonly #own: number | undefined;
  readonly #models = new Map<number, three.Object3D>();
  readonly stack = new Stack();
  /** The gun in first person, and how far it has kicked. */
  readonly #gun = buildGun(ACCENT);
  #recoil = 0;
  #reach = 1;

  constructor(renderer: Renderer, source: Asked, setup: Setup, own?: number) {
    super();
    this.#renderer = renderer;
    this.#source = source;
    this.#setup = setup;
    this.#own = own;
    this.#gun.scale.setScalar(0.3);
    renderer.camera.add(this.#gun);
    renderer.scene.add(this.add(buildLevel(setup), this.flashes, this.stack));
  }

  close(): void {
    discard(this.#gun);
    discard(this);
  }

  /** Draws a shot from a fighter's gun. */
  shoot(shooter: Fighter, to: three.Vector3): void {
    const inHand = this.#gun.visible && this.#models.get(shooter.id)?.visible === false;
    const muzzle = inHand
      ? this.#gun.localToWorld(new three.Vector3(0, 0, -1.6))
      : new three.Vector3(0.33, -0.33, -0.92).applyEuler(turnOf(shooter.state.body)).add(eyeOf(shooter, this.#setup));
    if (inHand) this.#recoil = 1;
    // One that passed through the camera would fill the view, so it stops short.
    const lens = this.#renderer.camera.position;
    const nearest = new three.Line3(muzzle, to).closestPointToPoint(lens, true, new three.Vector3());
    const blinding = !inHand && nearest.distanceTo(lens) < 1;
    const end = blinding ? nearest.lerp(muzzle, Math.min(0.99, 2.5 / nearest.distanceTo(muzzle))) : to;
    this.flashes.tracer(muzzle, end, colourOf(shooter.player, this.#own));
  }

  show(frame: Frame): void {
    const { entities, seconds } = frame;
    const animations = new Map(animate(this.#source, seconds, frame.blocks).map((one) => [one.id, one]));
    const gone = new Map(this.#models);
    for (const entity of entities) {
      const model = this.#models.get(entity.id) ?? this.#build(entity);
      gone.delete(entity.id);
      model.visible = true;
      if (entity.kind !== "Fighter") poseProp(model, entity);
      else if (model instanceof Robot) model.pose(entity, animations.get(entity.id), seconds);
    }
    for (const [id, model] of gone) {
      this.#models.delete(id);
      discard(model);
    }
    this.flashes.advance(seconds);

    const fighter = fighterOf(entities, frame.focus);
    const robot = fighter && this.#models.get(fighter.id);
    this.#gun.visible = this.stack.visible = false;
    if (!fighter || !(robot instanceof Robot)) return;
    this.#placeCamera(frame, fighter);
    this.#recoil = three.MathUtils.damp(this.#recoil, 0, 14, seconds);
    this.#gun.visible = !robot.visible && !frame.thirdPerson;
    this.#gun.position.set(0.14, -0.12, -0.27 + 0.04 * this.#recoil);
    this.#gun.rotation.x = 0.12 * this.#recoil;
    // In first person the stack is held out to the left, where it can be seen.
    const held = () => new three.Vector3(-0.42, -0.6, -0.85).applyEuler(turnOf(frame.look));
    const isClear = robot.tray().sub(this.#renderer.camera.position).setY(0).length() > STACK_CLEARANCE;
    this.stack.visible = fighter.state.health > 0 && (robot.visible ? isClear : this.#gun.visible);
    this.stack.position.copy(robot.visible ? robot.tray() : held().add(this.#renderer.camera.position));
    this.stack.scale.setScalar(robot.visible ? 1 : 0.5);
    this.stack.sway(animations.get(fighter.id)?.stack ?? [], fighter.state.body.yaw * RADIANS);
  }

  #build(entity: Entity): three.Object3D {
    const colour = colourOf(entity.player, this.#own);
    const model =
      entity.kind === "Fighter" ? new Robot(colour, this.#setup.player.height) : buildProp(entity, this.#setup, colour);
    this.#models.set(entity.id, model);
    this.add(model);
    return model;
  }

  #placeCamera({ entities, look, thirdPerson, seconds }: Frame, fighter: Fighter): void {
    const drone = entities.find((entity) => entity.kind === "Drone" && entity.player === fighter.player);
    const model = this.#models.get((drone ?? fighter).id);
    const { camera } = this.#renderer;
    camera.position.copy(drone && model ? model.position : eyeOf(fighter, this.#setup));
    camera.rotation.copy(turnOf(look));
    let distance = 0;
    if (thirdPerson || fighter.state.health === 0) {
      const boom = BOOM[drone ? "drone" : "fighter"].clone().applyEuler(camera.rotation);
      const free = cast(this.#source, camera.position, boom.clone().normalize(), boom.length(), LENS_RADIUS);
      // It ducks in at once, so that it never sees through a wall, and eases out.
      this.#reach = Math.min(free / boom.length(), three.MathUtils.damp(this.#reach, 1, 5, seconds));
      camera.position.addScaledVector(boom, this.#reach);
      distance = boom.length() * this.#reach;
    }
    if (model) model.visible = distance > 0.7;
    camera.updateMatrixWorld();
  }

  /** The point that a fighter's shot would reach, or does reach if it goes `distance` metres. */
  aimOf(fighter: Fighter, distance?: number): three.Vector3 {
    const [eye, way] = [eyeOf(fighter, this.#setup), wayOf(fighter.state.body)];
    return eye.addScaledVector(way, distance ?? cast(this.#source, eye, way, 120, 0, fighter.player ?? 0));
  }

  /** Where on the page a fighter's name goes, unless the level hides it. */
  overHead(fighter: Fighter): { x: number; y: number } | undefined {
    const [eye, from] = [eyeOf(fighter, this.#setup), this.#renderer.camera.position];
    const distance = eye.distanceTo(from);
    const seen = distance < 45 && cast(this.#source, from, eye.clone().sub(from).normalize(), distance) > distance - 0.1;
    return seen ? this.#renderer.project(eye.setY(eye.y + 0.4)) : undefined;
  }
}

function turnOf({ yaw, pitch }: Look): three.Euler {
  return new three.Euler(pitch * RADIANS, yaw * RADIANS, 0, "YXZ");
}
