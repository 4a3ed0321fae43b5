/** The page's elements. Text goes in only as text nodes, so nothing is ever parsed as markup. */

export function find<T extends HTMLElement>(id: string, type: new () => T): T {
  const element = document.getElementById(id);
  if (!(element instanceof type)) throw new Error(`the page has no #${id}`);
  return element;
}

export function make<Tag extends keyof HTMLElementTagNameMap>(
  tag: Tag,
  content: readonly (Node | string)[] = [],
  colour = "",
): HTMLElementTagNameMap[Tag] {
  const element = document.createElement(tag);
  element.append(...content);
  element.style.color = colour;
  return element;
}

/** Sets an element's text, without making the browser lay it out again if that is the same. */
export function write(element: Element, text: string): void {
  if (element.textContent !== text) element.textContent = text;
}

/** Colours a slider's track up to its thumb. */
export function fillTrack(slider: HTMLInputElement): void {
  slider.style.setProperty("--filled", `${(100 * slider.valueAsNumber) / Number(slider.max)}%`);
}
