import { messageOf, type Client, type Notice } from "foretick";
import { Vector3 } from "three";
import { feel, fighterOf, RADIANS, type Arena, type Entity, type Report } from "./arena.js";
import { find } from "./dom.js";
import { Graphs, SAMPLE_MS } from "./graphs.js";
import { Hud, showPhase } from "./hud.js";
import { Ghost, Probe, Rewind } from "./overlays.js";
import { Roster } from "./roster.js";
import type { Screen, Shell } from "./screen.js";
import { World } from "./world.js";

/** A landing at this speed raises dust, in m/s. */
const HARD_LANDING = 6;

/** Playing on a server. */
export class Match implements Screen {
  readonly client: Client<Arena>;
  readonly overlays: { ghost: Ghost; capsule: Probe; rewind: Rewind };
  entities: readonly Entity[] = [];
  readonly #shell: Shell;
  readonly world: World;
  readonly roster: Roster;
  readonly #hud = new Hud();
  readonly #graphs = new Graphs();
  readonly #chat = find("chat", HTMLInputElement);
  readonly #sampler: ReturnType<typeof setInterval>;
  #teleports: number | undefined;

  constructor(shell: Shell, client: Client<Arena>) {
    const { renderer, panel, controls } = (this.#shell = shell);
    this.client = client;
    this.overlays = { ghost: new Ghost(client.setup), capsule: new Probe(client.setup), rewind: new Rewind() };
    this.world = new World(renderer, client, client.setup, client.player).add(...Object.values(this.overlays));
    this.roster = new Roster(client.shared, client.player);
    this.#sampler = setInterval(() => client.phase !== "ended" && this.#graphs.sample(client.stats()), SAMPLE_MS);

    client.onNotice = (notice) => this.#notice(notice);
    client.onPhase = showPhase;
    client.send("Follow");
    panel.onChange = () => {
      client.setLink(panel.link);
      client.setTechniques(panel.techniques);
    };
    controls.capturing = true;
    controls.onChange = (pressed) => {
      if (pressed === "Enter") this.#openChat();
      else if (pressed) panel.press(pressed);
      client.setInput(controls.input);
    };
    document.body.classList.add("playing");
    document.body.classList.toggle("free", client.setup.mode === "Free");
  }

  close(): void {
    const { panel, controls } = this.#shell;
    panel.onChange = controls.onChange = this.client.onNotice = this.client.onPhase = undefined;
    controls.capturing = false;
    clearInterval(this.#sampler);
    this.client.leave();
    this.world.close();
    this.roster.close();
    this.#chat.blur();
    document.body.classList.remove("playing");
  }

  #openChat(): void {
    const chat = Object.assign(this.#chat, { hidden: false, value: "" });
    chat.onblur = () => (chat.hidden = true);
    chat.onkeydown = ({ key, isComposing, repeat }) => {
      if (isComposing || repeat || (key !== "Enter" && key !== "Escape")) return;
      try {
        if (key === "Enter" && chat.value.trim()) this.client.send({ Chat: { name: "", text: chat.value } });
        chat.blur();
      } catch (error) {
        this.roster.post([messageOf(error)]);
      }
    };
    chat.focus();
    this.#shell.controls.release();
  }

  #notice(notice: Notice<Arena>): void {
    const { flashes } = this.world;
    if (notice.type === "corrected") {
      this.#graphs.corrected(notice.cause, notice.distance);
      if (notice.desync) console.error(`desync at tick ${notice.tick}: ${notice.desync.fields.join("; ")}`);
    } else if (notice.type === "event" && notice.event !== "Follow") {
      this.#report(notice.event);
    } else if (notice.type === "cancelled") {
      flashes.cancel(notice.id);
    }
    const me = fighterOf(this.entities, this.client.player);
    if (!me || document.hidden) return;
    if (notice.type === "shot") {
      this.world.shoot(me, new Vector3(...notice.to));
      if (this.entities.some(({ id, player }) => id === notice.victim && player !== null)) this.#hud.markHit();
    } else if (notice.type === "effect") {
      const { explosion, land = 0 } = notice.effect;
      if (explosion) flashes.blast(new Vector3(...explosion), notice.id);
      if (land > HARD_LANDING) flashes.ring(new Vector3().copy(me.state.body.position), 0.9, notice.id);
    }
  }

  #report(report: Report): void {
    const { Judged, Explosion, Fired } = report;
    this.roster.hear(report);
    if (Judged) {
      this.overlays.rewind.show(Judged);
      this.#hud.showVerdict(Judged);
    }
    if (document.hidden) return;
    // The player's own was predicted, and has been shown.
    if (Explosion && Explosion.by !== this.client.player) this.world.flashes.blast(new Vector3(...Explosion.at));
    const shooter = Fired && fighterOf(this.entities, Fired.by);
    if (shooter) this.world.shoot(shooter, this.world.aimOf(shooter, Fired.distance));
  }

  frame(seconds: number): void {
    const { client, overlays } = this;
    const { renderer, panel, controls } = this.#shell;
    if (client.phase === "ended") return;
    client.setInput(controls.input);
    const entities = (this.entities = client.draw());
    const [focus, thirdPerson] = [client.player, panel.isOn("third")];
    this.world.show({ entities, focus, look: controls.look, thirdPerson, blocks: panel.blocks, seconds });
    this.roster.show(entities, focus, this.world);

    const me = fighterOf(entities, focus);
    for (const name of ["ghost", "capsule", "rewind"] as const) overlays[name].visible = !!me && panel.isOn(name);
    if (!me) return;
    if (me.teleports !== this.#teleports) this.#faceTheMiddle(me.state.body.position);
    this.#teleports = me.teleports;
    if (overlays.ghost.visible) overlays.ghost.follow(client.confirmed().entities);
    if (overlays.capsule.visible) overlays.capsule.follow(me, feel(client), client.dt);
    const flying = entities.some(({ kind, player }) => kind === "Drone" && player === focus);
    this.#hud.show(me, flying, renderer.project(this.world.aimOf(me)), overlays.rewind.visible);
  }

  /** Spawn points are spread to the edges of the level, where most ways face a wall. */
  #faceTheMiddle({ x, z }: { x: number; z: number }): void {
    const { spawns } = this.client.setup;
    const middle = spawns.reduce((sum, spawn) => sum.add(new Vector3(...spawn)), new Vector3());
    middle.divideScalar(spawns.length);
    if (Math.hypot(x - middle.x, z - middle.z) < 1) return;
    this.#shell.controls.look.yaw = Math.atan2(x - middle.x, z - middle.z) / RADIANS;
  }
}
