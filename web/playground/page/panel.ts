import type { Link, Techniques } from "foretick";
import { fillTrack, find, make, write } from "./dom.js";
import { recall, remember } from "./storage.js";

const TECHNIQUES = ["prediction", "reconciliation", "smoothing", "interpolation", "lagCompensation"] as const;
const SWITCHES = [...TECHNIQUES, "third", "ghost", "capsule", "rewind"];
const SLIDERS: Record<string, (value: number) => string> = {
  rtt: (ms) => `${ms} ms round trip`,
  jitter: (ms) => `± ${ms} ms`,
  loss: (percent) => `${percent} %`,
  blocks: (count) => `${count} block${count === 1 ? "" : "s"}`,
};

function input(id: string): HTMLInputElement {
  return find(id, HTMLInputElement);
}

/** What a reload keeps. The link is kept only for as long as the server offers the same `first` one. */
interface Kept {
  off: string[];
  blocks: number;
  link: Link;
  first: string | undefined;
}

/** The part of a link that no slider shows, in words. */
function describeRest({ burst = 1, duplicatePercent, capacity }: Link): string {
  const parts = [burst > 1 && `loss in bursts of ${burst}`, duplicatePercent && `${duplicatePercent} % duplicated`, capacity && `${capacity} B/s`];
  return parts.some(Boolean) ? `Also ${parts.filter(Boolean).join(", ")}` : "";
}

/** The sliders and switches. Their elements hold the settings, so those outlast a match. */
export class Panel {
  /** Called when the link or a technique changes. */
  onChange: (() => void) | undefined;
  /** The link as a whole, since a named one has figures that no slider shows. Moving a slider drops those. */
  #link: Link = {};
  #presets: [HTMLButtonElement, Link][] = [];
  #first: string | undefined;
  readonly #kept = recall("settings") as Kept | null;

  constructor() {
    if (this.#kept) {
      for (const id of SWITCHES) input(id).checked = !this.#kept.off.includes(id);
      input("blocks").valueAsNumber = this.#kept.blocks;
    }
    const menu = find("menu", HTMLElement);
    menu.onclick = () => (menu.ariaExpanded = String(document.body.classList.toggle("menu")));
    find("settings", HTMLElement).addEventListener("input", ({ target }) => {
      if (["rtt", "jitter", "loss"].some((id) => input(id) === target)) {
        const [rttMs, jitterMs, lossPercent] = ["rtt", "jitter", "loss"].map((id) => input(id).valueAsNumber);
        this.#link = { rttMs, jitterMs, lossPercent };
      }
      this.#changed();
    });
    this.#changed();
  }

  /** Shows the named links and starts on one, the first time that it is called. */
  offer(named: Record<string, Link>, first: Link): void {
    if (this.#first) return;
    this.#first = JSON.stringify(first);
    this.#presets = Object.entries(named).map(([name, link]) => {
      const button = make("button", [name]);
      button.onclick = () => this.#choose(link);
      return [button, link];
    });
    find("presets", HTMLElement).replaceChildren(...this.#presets.map(([button]) => button));
    this.#choose(this.#kept?.first === this.#first ? this.#kept.link : first);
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
    write(find("link-rest", HTMLElement), describeRest(this.#link));
    const off = SWITCHES.filter((id) => !input(id).checked);
    if (this.#first) remember("settings", { off, blocks: this.blocks, link: this.#link, first: this.#first } satisfies Kept);
    this.onChange?.();
  }

  /** Works a switch by its key. A replay has no techniques to switch. */
  press(code: string): void {
    const techniques = document.body.classList.contains("playing") ? TECHNIQUES : [];
    const id = code === "KeyV" ? "third" : techniques.find((_, at) => code === `Digit${at + 1}`);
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
