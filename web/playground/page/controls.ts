import type { Look } from "./arena.js";
import { watchTouches } from "./touch.js";
import type { Input } from "./wasm/fields.js";

export const USUAL_PITCH = -8;
const DEGREES_PER_PIXEL = 0.11;
const DEGREES_PER_TOUCHED_PIXEL = 0.35;
const ARROW_DEGREES_PER_SECOND = 140;
/** The keys that would otherwise scroll the panels, or work whichever control has the focus. */
const SHARED = /^(Space|Enter|Arrow)/;

function isText(target: EventTarget | null): boolean {
  return target instanceof HTMLInputElement && target.type === "text";
}

/** The keyboard, the mouse and the touch screen. */
export class Controls {
  readonly look: Look = { yaw: 0, pitch: USUAL_PITCH };
  /** Called when anything goes down or up, with what went down. A tap can be shorter than a frame. */
  onChange: ((pressed?: string) => void) | undefined;
  /** Whether a click takes the mouse. Otherwise a drag turns the view. */
  capturing = false;
  readonly #held = new Set<string>();
  #stick = { x: 0, y: 0 };

  constructor(canvas: HTMLCanvasElement) {
    const locked = () => document.pointerLockElement === canvas;
    addEventListener("keydown", (event) => {
      const { target, code } = event;
      if (isText(target) || event.ctrlKey || event.metaKey || event.altKey) return;
      if (SHARED.test(code)) {
        if (target !== document.body) return;
        event.preventDefault();
      }
      if (!event.repeat) this.#set(code, true);
    });
    // A control that the mouse has worked gives the keys back. One reached with Tab keeps them.
    addEventListener("pointerup", () => {
      // A label passes the focus on only after its click.
      setTimeout(() => {
        const focused = document.activeElement;
        if (focused instanceof HTMLElement && !isText(focused)) focused.blur();
      });
    });
    addEventListener("keyup", ({ code }) => this.#set(code, false));
    addEventListener("blur", () => this.release());
    document.addEventListener("visibilitychange", () => this.release());
    canvas.addEventListener("contextmenu", (event) => event.preventDefault());
    canvas.addEventListener("mousedown", ({ button }) => {
      if (locked()) this.#set(`Mouse${button}`, true);
      // It is refused for a moment after Escape, and the next click asks again.
      else if (this.capturing) Promise.resolve(canvas.requestPointerLock()).catch(() => undefined);
    });
    addEventListener("mouseup", ({ button }) => this.#set(`Mouse${button}`, false));
    canvas.addEventListener("mousemove", ({ movementX, movementY, buttons }) => {
      if (locked() || buttons !== 0) this.#turn(-movementX * DEGREES_PER_PIXEL, -movementY * DEGREES_PER_PIXEL);
    });
    watchTouches(canvas, {
      hasStick: () => this.capturing,
      push: (x, y) => {
        this.#stick = { x, y };
        this.onChange?.();
      },
      drag: (x, y) => this.#turn(-x * DEGREES_PER_TOUCHED_PIXEL, -y * DEGREES_PER_TOUCHED_PIXEL),
      press: (code, down) => this.#set(code, down),
    });
  }

  #set(code: string, down: boolean): void {
    this.#held[down ? "add" : "delete"](code);
    this.onChange?.(down ? code : undefined);
  }

  #turn(left: number, up: number): void {
    this.look.yaw = (this.look.yaw + left) % 360;
    this.look.pitch = Math.min(Math.max(this.look.pitch + up, -89), 89);
  }

  #axis(less: string, more: string): number {
    return Number(this.#held.has(more)) - Number(this.#held.has(less));
  }

  release(): void {
    this.#held.clear();
    this.#stick = { x: 0, y: 0 };
    this.onChange?.();
  }

  /** Turns the view for as long as the arrow keys have been held. */
  advance(seconds: number): void {
    const degrees = ARROW_DEGREES_PER_SECOND * seconds;
    this.#turn(degrees * this.#axis("ArrowRight", "ArrowLeft"), degrees * this.#axis("ArrowDown", "ArrowUp"));
  }

  get input(): Input {
    const held = (...codes: string[]) => codes.some((code) => this.#held.has(code));
    return {
      walk: {
        movement: { x: this.#axis("KeyA", "KeyD") || this.#stick.x, y: this.#axis("KeyS", "KeyW") || this.#stick.y },
        jump: held("Space"),
        run: held("ShiftLeft", "ShiftRight"),
        crouch: held("KeyC"),
        ...this.look,
      },
      fire: held("Mouse0", "KeyE"),
      throw: held("Mouse2", "KeyG"),
      drone: held("KeyF"),
    };
  }
}
