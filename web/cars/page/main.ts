import { load, messageOf, type ConnectOptions } from "foretick";
import * as core from "./wasm/core.js";
import type { Input, State } from "./wasm/fields.js";

interface Cars {
  Input: Input;
  State: State;
  Setup: [x: number, y: number][];
  Event: { player: number; seconds: number };
}

function say(text: string): void {
  document.querySelector("p")?.replaceChildren(text);
}

async function play(pen: CanvasRenderingContext2D): Promise<void> {
  const { address, fingerprints, websocket } = (await (await fetch("server.json")).json()) as ConnectOptions;
  const game = await load<Cars>(core);
  const client = await game.connect({ address, fingerprints, websocket });
  Object.assign(window, { client });
  say("Arrow keys drive, and Space boosts.");
  client.onNotice = (notice) => {
    if (notice.type === "event") say(`Player ${notice.event.player} laps in ${notice.event.seconds.toFixed(2)} s.`);
  };

  const held = new Set<string>();
  const axis = (less: string, more: string) => Number(held.has(more)) - Number(held.has(less));
  onkeydown = onkeyup = ({ type, code }) => {
    held[type === "keydown" ? "add" : "delete"](code);
    const [throttle, steer] = [axis("ArrowDown", "ArrowUp"), axis("ArrowLeft", "ArrowRight")];
    client.setInput({ throttle, steer, boost: held.has("Space") });
  };

  const box = (x: number, y: number, degrees: number, [length, width]: [number, number], colour: string) => {
    pen.setTransform(new DOMMatrix().scale(9).translate(x + 22, y + 15).rotate(degrees));
    pen.fillStyle = colour;
    pen.fillRect(-length / 2, -width / 2, length, width);
  };
  while (client.phase !== "ended") {
    await new Promise(requestAnimationFrame);
    pen.reset();
    for (const [x, y] of client.setup) box(x, y, 45, [8, 8], "gainsboro");
    for (const { player, state: car } of client.draw()) {
      box(car.place.x, car.place.y, car.heading, [3, 1.6], player === client.player ? "crimson" : "steelblue");
    }
  }
  throw await client.ended;
}

const pen = document.querySelector("canvas")?.getContext("2d");
if (pen) play(pen).catch((error: unknown) => say(messageOf(error)));
