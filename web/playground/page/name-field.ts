import { find } from "./dom.js";
import { recall, remember } from "./storage.js";

/** The player's name. Enter takes a new one, and any other way out of the field keeps the old. */
export class NameField {
  readonly #field = find("name", HTMLInputElement);
  #chosen: string;

  constructor(first: string, onChange: () => void) {
    const [field, kept] = [this.#field, recall("name")];
    field.value = this.#chosen = typeof kept === "string" ? kept : first;
    field.placeholder = `guest-${1000 + Math.floor(9000 * Math.random())}`;
    field.onblur = () => (field.value = this.#chosen);
    field.onkeydown = ({ key, isComposing }) => {
      if (isComposing || (key !== "Enter" && key !== "Escape")) return;
      const before = this.#chosen;
      if (key === "Enter") remember("name", (this.#chosen = field.value.trim()));
      field.blur();
      if (this.#chosen !== before) onChange();
    };
  }

  get value(): string {
    return this.#chosen || this.#field.placeholder;
  }
}
