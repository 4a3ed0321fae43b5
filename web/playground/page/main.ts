/** The playground. Its address takes `name`, `room`, `quality` (low or high) and `fps` (a limit, or 0 for none). */

import { Farewell, load, messageOf, type Game, type Link } from "foretick";
import type { Arena } from "./arena.js";
import { Controls } from "./controls.js";
import { showDialog, explain, hideDialog } from "./dialog.js";
import { find } from "./dom.js";
import { showPhase, warn } from "./hud.js";
import { Match } from "./match.js";
import { NameField } from "./name-field.js";
import { Panel } from "./panel.js";
import { warmUp } from "./warm-up.js";
import { ReplayViewer } from "./replay-viewer.js";
import type { Screen, Shell } from "./screen.js";
import { Renderer } from "./renderer.js";
import "./style.css";
import * as core from "./wasm/core.js";

/** What `foretick demo --web` says of its server. */
interface Host {
  address: string;
  fingerprints: string[];
  websocket?: string;
  link: Link;
  links: Record<string, Link>;
}

declare global {
  interface Window {
    /** For the console, and for tests. */
    playground?: Playground;
  }
}

const query = new URLSearchParams(location.search);

async function findHost(signal: AbortSignal): Promise<Host> {
  try {
    return (await (await fetch("server.json", { signal })).json()) as Host;
  } catch {
    throw new Farewell("Unreachable", "the program that served this page does not answer");
  }
}

export class Playground {
  readonly shell: Shell;
  screen: Screen | undefined;
  readonly game: Game<Arena>;
  readonly #name = new NameField(query.get("name") ?? "", () => void this.join());
  /** Aborted when something else is put on. */
  #turn = new AbortController();

  constructor(shell: Shell, game: Game<Arena>) {
    this.shell = shell;
    this.game = game;
    find("retry", HTMLElement).onclick = find("rejoin", HTMLElement).onclick = () => this.join();
    const picker = find("file", HTMLInputElement);
    picker.onchange = () => this.watch(picker.files?.[0]).finally(() => (picker.value = ""));
    ondragover = (event) => event.preventDefault();
    ondrop = (event) => {
      event.preventDefault();
      void this.watch(event.dataTransfer?.files[0]);
    };
  }

  #clear(): AbortSignal {
    this.screen?.close();
    this.screen = undefined;
    this.#turn.abort();
    this.#turn = new AbortController();
    if (document.activeElement instanceof HTMLElement) document.activeElement.blur();
    return this.#turn.signal;
  }

  async join(): Promise<void> {
    const [signal, { panel }] = [this.#clear(), this.shell];
    showDialog("Joining");
    showPhase("joining");
    try {
      const { address, fingerprints, websocket, link, links } = await findHost(signal);
      panel.offer(links, link);
      const client = await this.game.connect({
        address,
        fingerprints,
        websocket,
        room: query.get("room") ?? undefined,
        name: this.#name.value,
        link: panel.link,
        techniques: panel.techniques,
        signal,
      });
      this.screen = new Match(this.shell, client);
      hideDialog();
      const farewell = await client.ended;
      // The page was asleep or away and its seat has gone, but the server is there.
      if (farewell.reason !== "SeatLost" && farewell.reason !== "Left") throw farewell;
      if (!signal.aborted) void this.join();
    } catch (error) {
      if (signal.aborted) return;
      showPhase("ended");
      explain(error, "The connection has ended");
    }
  }

  async watch(file: File | undefined): Promise<void> {
    if (!file) return;
    try {
      const replay = this.game.openReplay(new Uint8Array(await file.arrayBuffer()));
      this.#clear();
      this.screen = new ReplayViewer(this.shell, replay);
      hideDialog();
    } catch (error) {
      // A wrong file is no reason to end what is showing.
      const title = `Cannot open ${file.name}`;
      if (this.screen && find("dialog", HTMLElement).hidden) warn(`${title}: ${messageOf(error)}`);
      else this.#fail(error, title);
    }
  }

  #fail(error: unknown, title: string): void {
    this.#clear();
    showPhase("ended");
    explain(error, title);
  }

  /** Draws for as long as the page is open. */
  async draw(leastMs: number): Promise<never> {
    for (let last = performance.now(); ; ) {
      await new Promise(requestAnimationFrame);
      const now = performance.now();
      if (now - last < leastMs || !this.shell.renderer.isReady()) continue;
      const seconds = Math.min((now - last) / 1000, 1);
      last = now;
      if (!this.screen) continue;
      try {
        this.shell.controls.advance(seconds);
        this.screen.frame(seconds);
        this.shell.renderer.render();
      } catch (error) {
        reportError(error);
        this.#fail(error, "This cannot be drawn");
      }
    }
  }
}

async function start(): Promise<void> {
  const canvas = find("renderer", HTMLCanvasElement);
  let renderer;
  try {
    renderer = new Renderer(canvas, query.get("quality"));
  } catch {
    return showDialog("This browser cannot draw the game", "It needs WebGL 2. Check that hardware acceleration is on.");
  }
  await warmUp(renderer);
  const shell = { renderer, panel: new Panel(), controls: new Controls(canvas) };
  const playground = (window.playground = new Playground(shell, await load<Arena>(core)));
  void playground.join();
  const fps = Number(query.get("fps"));
  await playground.draw(fps > 0 ? 1000 / fps : 0);
}

start().catch((error: unknown) => explain(error, "The game did not load", false));
