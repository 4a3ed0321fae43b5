import type { Link, Techniques } from "foretick";
import { fillTrack, find, make, write } from "./dom.js";

const TECHNIQUES = ["prediction", "reconciliation", "smoothing", "interpolation", "lagCompensation"] as const;
const SLIDERS: Record<string, (value: number) => string> = {
  rtt: (ms) => `${ms} ms round trip`,
  jitter: (ms) => `± ${ms} ms`,
  loss: (percent) => `${percent} %`,
  blocks: (count) => `${count} block${count === 1 ? "" : "s"}`,
};

function input(id: string): HTMLInputElement {
  return find(id, HTMLInputElement);
}

/** The sliders and switches. Their elements hold the settings, so those outlast a match. */
export class Panel {
  /** Called when the link or a technique changes. */
  onChange: (() => void) | undefined;
  /** The link as a whole, since a named one has figures that no slider shows. */
  #link: Link = {};
  #presets: [HTMLButtonElement, Link][] = [];
  #offered = false;

  constructor() {
    find("settings", HTMLElement).addEventListener("input", ({ target }) => {
      if (["rtt", "jitter", "loss"].some((id) => input(id) === target)) {
        const [rttMs, jitterMs, lossPercent] = ["rtt", "jitter", "loss"].map((id) => input(id).valueAsNumber);
        this.#link = { ...this.#link, rttMs, jitterMs, lossPercent };
      }
      this.#changed();
    });
    this.#changed();
  }

  /** Shows the named links and starts on one, the first time that it is called. */
  offer(named: Record<string, Link>, first: Link): void {
    if (this.#offered) return;
    this.#offered = true;
    this.#presets = Object.entries(named).map(([name, link]) => {
      const button = make("button", [name]);
      button.onclick = () => this.#choose(link);
      return [button, link];
    });
    find("presets", HTMLElement).replaceChildren(...this.#presets.map(([button]) => button));
    this.#choose(first);
  }

  #choose(link: Link): void {
    this.#link = link;
    for (const [id, value = 0] of Object.entries({ rtt: link.rttMs, jitter: link.jitterMs, loss: link.lossPercent })) {
      input(id).max = String(Math.max(value, Number(input(id).max)));
      input(id).valueAsNumber = value;
    }
    this.#changed();
  }

  #changed(): void {
    for (const [id, words] of Object.entries(SLIDERS)) {
      const slider = input(id);
      fillTrack(slider);
      if (slider.previousElementSibling) write(slider.previousElementSibling, words(slider.valueAsNumber));
    }
    for (const [button, link] of this.#presets) {
      button.ariaPressed = String(JSON.stringify(link) === JSON.stringify(this.#link));
    }
    this.onChange?.();
  }

  /** Works a switch by its key. */
  press(code: string): void {
    const id = code === "KeyV" ? "third" : TECHNIQUES.find((_, at) => code === `Digit${at + 1}`);
    if (id) input(id).click();
    if (code === "KeyH") document.body.classList.toggle("bare");
  }

  isOn(id: "third" | "ghost" | "capsule" | "rewind"): boolean {
    return input(id).checked;
  }

  get blocks(): number {
    return input("blocks").valueAsNumber;
  }

  get link(): Link {
    return this.#link;
  }

  get techniques(): Techniques {
    return Object.fromEntries(TECHNIQUES.map((id) => [id, input(id).checked]));
  }
}
