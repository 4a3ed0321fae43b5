import type { Phase } from "foretick";
import type { Fighter, Verdict } from "./arena.js";
import { find, make, write } from "./dom.js";
import { FAULT } from "./palette.js";

const MORE = { Enter: "chat", H: "hide panels" };
const KEYS = {
  waiting: { Click: "take the mouse", WASD: "move", F: "drone", ...MORE },
  walking: { WASD: "move", Space: "jump", Shift: "run", C: "crouch", Click: "fire", G: "grenade", F: "drone", ...MORE, Esc: "free the mouse" },
  flying: { WASD: "fly", Shift: "rise", C: "sink", F: "call it back", ...MORE },
};
/** What free mode does not have. */
const WEAPONS = ["fire", "grenade", "drone"];

/** Says at the top of the panel what the page is doing. */
export function showPhase(phase: Phase | "replay"): void {
  const chip = find("phase", HTMLElement);
  write(chip, (chip.dataset.phase = phase));
  write(find("banner", HTMLElement), phase === "reconnecting" ? "The server is silent. Reconnecting…" : "");
}

/** The player's health, crosshair and keys, and the word on the last shot. */
export class Hud {
  readonly #crosshair = find("crosshair", HTMLElement);
  readonly #verdict = find("verdict", HTMLElement);
  #health = 100;
  #keys: object | undefined;

  constructor() {
    write(this.#verdict, "");
  }

  markHit(): void {
    this.#crosshair.animate({ color: [FAULT, "#fff"], scale: [1.7, 1] }, 300);
  }

  showVerdict({ rewound, clamped, target }: Verdict): void {
    const span = `${(1000 * rewound).toFixed(0)} ms${clamped ? ", the most that it allows" : ""}`;
    const words = [target?.hit ? "Hit" : "Miss", `the server rewound ${span}`];
    if (target?.present) {
      const { position } = target.present;
      const moved = Math.hypot(...target.rewound.position.map((then, axis) => then - (position[axis] ?? 0)));
      words.push(`the target had moved on ${moved.toFixed(2)} m`);
    }
    write(this.#verdict, words.join(" · "));
  }

  show({ state: { health } }: Fighter, flying: boolean, aim: { x: number; y: number } | undefined, verdict: boolean): void {
    if (health < this.#health) find("hurt", HTMLElement).animate({ opacity: [1, 0] }, 450);
    this.#health = health;
    write(find("health", HTMLElement), String(health));
    Object.assign(find("health-bar", HTMLElement).style, { width: `${health}%`, background: health > 40 ? "" : FAULT });
    this.#verdict.hidden = !verdict;
    this.#crosshair.hidden = !aim || flying || health === 0;
    if (aim) Object.assign(this.#crosshair.style, { left: `${aim.x}px`, top: `${aim.y}px` });

    const keys = KEYS[flying ? "flying" : document.pointerLockElement ? "walking" : "waiting"];
    if (keys === this.#keys) return;
    this.#keys = keys;
    const hint = ([key, use]: [string, string]) =>
      Object.assign(make("span", [make("kbd", [key]), use]), { className: WEAPONS.includes(use) ? "weapon" : "" });
    const hints = Object.entries(keys).map(hint);
    find("keys", HTMLElement).replaceChildren(...hints);
  }
}

const WARNING_MS = 8000;

/** Shows a line for a while, above whatever is being played. */
export function warn(text: string): void {
  const banner = find("banner", HTMLElement);
  write(banner, text);
  setTimeout(() => {
    if (banner.textContent === text) write(banner, "");
  }, WARNING_MS);
}
