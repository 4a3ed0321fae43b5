import { find } from "./dom.js";

/** How far a thumb goes for a full push, in pixels. */
const REACH = 44;

/** What the fingers do, in the terms of the keyboard and the mouse. */
export interface TouchListener {
  /** Whether the left of the screen is a stick. Otherwise all of it turns the view. */
  hasStick(): boolean;
  push(right: number, forward: number): void;
  drag(x: number, y: number): void;
  press(code: string, down: boolean): void;
}

/** A stick wherever the left thumb lands, a drag on the right to look, and buttons that stand for keys. */
export function watchTouches(canvas: HTMLCanvasElement, listener: TouchListener): void {
  const knob = find("knob", HTMLElement);
  /** Where the stick's finger landed, and where each other finger last was. */
  const fingers = new Map<number, { x: number; y: number; isStick: boolean }>();
  const push = (x: number, y: number) => {
    const scale = 1 / Math.max(REACH, Math.hypot(x, y));
    knob.style.translate = `${x * scale * REACH}px ${y * scale * REACH}px`;
    listener.push(x * scale, -y * scale);
  };
  canvas.addEventListener("pointerdown", (event) => {
    if (event.pointerType === "mouse") return;
    // No mouse events follow, so the tap does not take the mouse.
    event.preventDefault();
    const { pointerId, clientX: x, clientY: y } = event;
    fingers.set(pointerId, { x, y, isStick: listener.hasStick() && x < innerWidth / 2 });
  });
  canvas.addEventListener("pointermove", ({ pointerId, clientX: x, clientY: y }) => {
    const finger = fingers.get(pointerId);
    if (finger?.isStick) {
      push(x - finger.x, y - finger.y);
    } else if (finger) {
      listener.drag(x - finger.x, y - finger.y);
      Object.assign(finger, { x, y });
    }
  });
  canvas.onpointerup = canvas.onpointercancel = ({ pointerId }) => {
    if (fingers.get(pointerId)?.isStick) push(0, 0);
    fingers.delete(pointerId);
  };

  for (const button of find("touch", HTMLElement).querySelectorAll("button")) {
    const code = button.dataset.key ?? "";
    // A phone shows its keyboard only for a field that a click has focused.
    if (code === "Enter") button.onclick = () => listener.press(code, true);
    else button.onpointerdown = () => listener.press(code, true);
    button.onpointerup = button.onpointercancel = button.onpointerleave = () => listener.press(code, false);
    button.oncontextmenu = (event) => event.preventDefault();
  }
}
