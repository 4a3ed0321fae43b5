import type { SharedValues } from "foretick";
import type { Arena, Entity, Fighter, Report } from "./arena.js";
import { find, make, write } from "./dom.js";
import { colourOf } from "./palette.js";
import type { World } from "./world.js";

const MOST_LINES = 5;
const LINE_MS = { chat: 20_000, kill: 6000 };
/** In a match, and in a replay, where the names are there to be clicked. */
const MOST_SCORES = { playing: 6, watching: 16 };
/** Past this many, the names of those who have left are forgotten. */
const MOST_NAMES = 4096;

function markAs(player: number | null, element: HTMLElement): HTMLElement {
  element.dataset.player = String(player ?? "");
  return element;
}

/** The players by name: over their heads, in the scores, and in the feed of chat and kills. */
export class Roster {
  readonly #own: number | undefined;
  readonly #shared: SharedValues<Arena>;
  readonly #labels = new Map<number, HTMLElement>();
  /** A kill can be heard of after its players have left, and their shared values with them. */
  readonly #names = new Map<number | null, string>();
  readonly #feed = find("feed", HTMLElement);
  readonly #scores = find("scores", HTMLElement);
  readonly #layer = find("labels", HTMLElement);
  #ranking = "";

  constructor(shared: SharedValues<Arena>, own?: number) {
    this.#shared = shared;
    this.#own = own;
  }

  /** Has a click on a name, in the scores or over a head, call `follow`. */
  onPick(follow: (player: number) => void): void {
    // The scores are built anew as they change, and a click needs its element from press to release.
    this.#scores.onpointerdown = this.#layer.onpointerdown = ({ target }) => {
      const player = target instanceof HTMLElement && target.closest("li, bdi")?.getAttribute("data-player");
      if (player) follow(Number(player));
    };
  }

  clearFeed(): void {
    this.#feed.replaceChildren();
  }

  close(): void {
    this.#scores.onpointerdown = this.#layer.onpointerdown = null;
    for (const element of [this.#feed, this.#scores, this.#layer]) element.replaceChildren();
  }

  #name(player: number | null): string {
    return this.#shared.get("Name", { player: player ?? 0 }) ?? this.#names.get(player) ?? `Player ${player ?? 0}`;
  }

  /** A name is isolated, so that its writing direction cannot reorder the words round it. */
  #tag(player: number | null): HTMLElement {
    return markAs(player, make("bdi", [this.#name(player)], colourOf(player, this.#own)));
  }

  hear({ Chat, Killed }: Report): void {
    if (Chat) this.post(Chat.name ? [make("bdi", [Chat.name]), ": ", make("bdi", [Chat.text])] : [Chat.text], LINE_MS.chat);
    if (Killed) {
      const { by, victim } = Killed;
      const alone = by === null || by === victim;
      this.post(alone ? [this.#tag(victim), " had an accident"] : [this.#tag(by), " took out ", this.#tag(victim)]);
    }
  }

  post(words: (Node | string)[], ms = LINE_MS.kill): void {
    const line = this.#feed.appendChild(make("li", words));
    line.className = ms === LINE_MS.chat ? "chat" : "";
    setTimeout(() => line.remove(), ms);
    // Kills make way first, or a busy match would sweep away what people say.
    if (this.#feed.childElementCount > MOST_LINES) {
      (this.#feed.querySelector("li:not(.chat)") ?? this.#feed.firstElementChild)?.remove();
    }
  }

  show(entities: readonly Entity[], focus: number | undefined, world: World): void {
    const fighters = entities.filter((entity) => entity.kind === "Fighter");
    const gone = new Map(this.#labels);
    if (this.#names.size > MOST_NAMES) this.#names.clear();
    for (const fighter of fighters) {
      this.#names.set(fighter.player, this.#name(fighter.player));
      const spot = fighter.player !== focus && fighter.state.health > 0 && world.overHead(fighter);
      if (!spot) continue;
      const label = this.#labels.get(fighter.id) ?? this.#layer.appendChild(this.#tag(fighter.player));
      this.#labels.set(fighter.id, label);
      gone.delete(fighter.id);
      write(label, this.#name(fighter.player));
      label.style.transform = `translate(${spot.x}px, ${spot.y}px) translate(-50%, -100%)`;
      label.style.setProperty("--health", `${fighter.state.health}%`);
    }
    for (const [id, label] of gone) {
      this.#labels.delete(id);
      label.remove();
    }
    this.#rank(fighters, focus);
  }

  #rank(fighters: Fighter[], focus: number | undefined): void {
    // A replay of format 1 has no shared values.
    const scored = fighters.map(({ player, state }) => ({
      player,
      score: this.#shared.get("Score", { player: player ?? 0 }) ?? state.score,
    }));
    scored.sort((a, b) => b.score - a.score);
    const most = MOST_SCORES[this.#own === undefined ? "watching" : "playing"];
    const places = scored.filter(({ player }) => player !== focus).slice(0, most - 1);
    const listed = scored.filter((entry) => entry.player === focus || places.includes(entry));
    const ranking = JSON.stringify([focus, listed.map(({ player, score }) => [this.#name(player), score])]);
    if (ranking === this.#ranking) return;
    this.#ranking = ranking;
    const row = ({ player, score }: (typeof listed)[number]) =>
      Object.assign(markAs(player, make("li", [this.#tag(player), String(score)])), { className: player === focus ? "own" : "" });
    this.#scores.replaceChildren(...listed.map(row));
  }
}
