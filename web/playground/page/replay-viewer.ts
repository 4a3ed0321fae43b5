import type { Replay } from "foretick";
import { Vector3 } from "three";
import { fighterOf, type Arena, type Entity } from "./arena.js";
import { USUAL_PITCH } from "./controls.js";
import { fillTrack, find, write } from "./dom.js";
import { showPhase } from "./hud.js";
import { Roster } from "./roster.js";
import type { Screen, Shell } from "./screen.js";
import { World } from "./world.js";

function clock(seconds: number): string {
  return `${Math.floor(seconds / 60)}:${(Math.floor(10 * (seconds % 60)) / 10).toFixed(1).padStart(4, "0")}`;
}

/** Watching a replay. */
export class ReplayViewer implements Screen {
  readonly replay: Replay<Arena>;
  entities: readonly Entity[] = [];
  /** The time that the latest frame showed, in seconds. */
  shown = 0;
  readonly #shell: Shell;
  readonly #world: World;
  readonly #roster: Roster;
  readonly #seek = find("seek", HTMLInputElement);
  #time = 0;
  #paused = false;
  #dragging = false;
  /** The player that was chosen. Another stands in at moments when that one is not there. */
  #chosen: number | undefined;
  /** The player whom the latest frame followed. */
  focus: number | undefined;

  constructor(shell: Shell, replay: Replay<Arena>) {
    const { renderer, panel, controls } = (this.#shell = shell);
    this.replay = replay;
    this.#roster = new Roster(replay.shared);
    this.#world = new World(renderer, replay, replay.setup);
    const [x, y, z] = replay.setup.spawns[0] ?? [0, 0, 0];
    renderer.camera.position.set(x, y + 2, z);
    controls.look.pitch = USUAL_PITCH;

    this.#seek.max = String(replay.seconds);
    this.#seek.oninput = () => this.#jump(this.#seek.valueAsNumber);
    this.#roster.onPick((player) => (this.#chosen = player));
    this.#seek.onpointerdown = () => (this.#dragging = true);
    this.#seek.onpointerup = this.#seek.onpointercancel = () => (this.#dragging = false);
    find("pause", HTMLElement).onclick = () => this.#pause(!this.#paused);
    find("follow", HTMLElement).onclick = () => (this.#chosen = this.#playerAfter(this.focus));
    controls.onChange = (pressed) => {
      if (pressed === "Space") this.#pause(!this.#paused);
      else if (pressed) panel.press(pressed);
    };
    this.#pause(false);
    showPhase("replay");
    if (!replay.complete) this.#roster.post(["This recording is cut short or damaged, and plays up to there."]);
    document.body.classList.add("watching");
  }

  close(): void {
    this.#shell.controls.onChange = undefined;
    this.#world.close();
    this.#roster.close();
    document.body.classList.remove("watching");
  }

  #jump(time: number): void {
    this.#time = time;
    this.#roster.clearFeed();
  }

  #pause(paused: boolean): void {
    this.#paused = paused;
    // The bar rounds its value, so its end can be just short of the replay's.
    if (!paused && this.#time > this.replay.seconds - this.replay.dt) this.#jump(0);
    write(find("pause", HTMLElement), paused ? "Play" : "Pause");
  }

  #playerAfter(last = 0): number | undefined {
    const players = this.entities.flatMap(({ kind, player }) => (kind === "Fighter" && player !== null ? [player] : []));
    return players.find((player) => player > last) ?? players[0];
  }

  frame(elapsed: number): void {
    const { panel, controls } = this.#shell;
    const running = !this.#paused && !this.#dragging;
    if (running) this.#time = Math.min(this.#time + elapsed, this.replay.seconds);
    if (running && this.#time === this.replay.seconds) this.#pause(true);
    const [before, seconds] = [this.entities, Math.abs(this.#time - this.shown)];
    const { entities, events } = this.replay.draw(this.#time);
    [this.entities, this.shown] = [entities, this.#time];

    this.focus = [this.#chosen, this.focus].find((player) => fighterOf(entities, player)) ?? this.#playerAfter();
    this.#chosen ??= this.focus;
    const [focus, thirdPerson] = [this.focus, panel.isOn("third")];
    const look = (thirdPerson ? undefined : fighterOf(entities, focus)?.state.body) ?? controls.look;
    this.#world.show({ entities, focus, look, thirdPerson, blocks: panel.blocks, seconds });
    this.#roster.show(entities, focus, this.#world);
    for (const event of events.filter((event) => event !== "Follow")) {
      this.#roster.hear(event);
      if (event.Explosion) this.#world.flashes.blast(new Vector3(...event.Explosion.at));
    }
    if (running && seconds < 0.5) this.#showShots(before);

    this.#seek.valueAsNumber = this.#time;
    fillTrack(this.#seek);
    write(find("clock", HTMLElement), `${clock(this.#time)} / ${clock(this.replay.seconds)}`);
  }

  /** A replay holds no shots, but a gun's reload starts at each. Launching a drone starts a longer one. */
  #showShots(before: readonly Entity[]): void {
    for (const fighter of this.entities.filter((entity) => entity.kind === "Fighter")) {
      const { reload } = fighter.state;
      const started = reload > (fighterOf(before, fighter.player ?? 0)?.state.reload ?? Infinity);
      if (started && reload * this.replay.dt < 0.3) this.#world.shoot(fighter, this.#world.aimOf(fighter));
    }
  }
}
