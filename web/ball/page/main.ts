import { load, messageOf, type ConnectOptions, type Link } from "foretick";
import * as core from "./wasm/core.js";
import type { Input, State } from "./wasm/fields.js";

interface Ball {
  Input: Input;
  State: State;
  Shared: { Score: [blue: number, red: number] };
}

const LINKS: Record<string, Link> = {
  lan: {},
  cable: { rttMs: 30, jitterMs: 2, lossPercent: 0.1 },
  wifi: { rttMs: 60, jitterMs: 15, lossPercent: 2 },
  mobile: { rttMs: 120, jitterMs: 25, lossPercent: 5, burst: 2 },
  awful: { rttMs: 300, jitterMs: 50, lossPercent: 20, duplicatePercent: 5 },
};

function show(selector: string, text: string): void {
  document.querySelector(selector)?.replaceChildren(text);
}

async function play(pen: CanvasRenderingContext2D, links: HTMLSelectElement): Promise<void> {
  const { address, fingerprints } = (await (await fetch("server.json")).json()) as ConnectOptions;
  const client = await (await load<Ball>(core)).connect({ address, fingerprints });
  Object.assign(window, { client });
  links.append(...Object.keys(LINKS).map((name) => new Option(name)));
  links.onchange = () => {
    client.setLink(LINKS[links.value] ?? {});
    links.blur();
  };
  client.onNotice = (notice) => {
    if (notice.type !== "corrected" || !notice.wrongGuess) return;
    const { wrongGuess, replayed, distance } = notice;
    show("#figures", `Guessed wrong for player ${wrongGuess.player}: ${replayed} ticks again, ${distance.toFixed(2)} m off.`);
  };

  const held = new Set<string>();
  const axis = (less: string, more: string) => Number(held.has(more)) - Number(held.has(less));
  onkeydown = onkeyup = (event) => {
    if (/^(Arrow|Space)/.test(event.code)) event.preventDefault();
    held[event.type === "keydown" ? "add" : "delete"](event.code);
    const [throttle, steer] = [axis("ArrowDown", "ArrowUp"), axis("ArrowRight", "ArrowLeft")];
    client.setInput({ throttle, steer, boost: held.has("Space") });
  };

  const pitch = new DOMMatrix().scale(15).translate(30, 20);
  while (client.phase !== "ended") {
    await new Promise(requestAnimationFrame);
    pen.reset();
    pen.setTransform(pitch);
    for (const x of [-30, 29.6]) pen.fillRect(x, -7, 0.4, 14);
    for (const { player, state: { position, rotation: q } } of client.draw()) {
      const yaw = Math.atan2(2 * (q.w * q.y + q.x * q.z), 1 - 2 * (q.x * q.x + q.y * q.y));
      pen.setTransform(pitch.translate(position.x, position.z).rotate((-yaw * 180) / Math.PI));
      pen.beginPath();
      if (player === null) pen.arc(0, 0, 1.1 + position.y / 12, 0, 2 * Math.PI);
      else pen.roundRect(-0.9, -1.5, 1.8, 3, [0.7, 0.7, 0, 0]);
      pen.fillStyle = player === null ? "orange" : player % 2 === 0 ? "steelblue" : "crimson";
      pen.fill();
      pen.lineWidth = 0.25;
      if (player === client.player) pen.stroke();
    }
    const [blue, red] = client.shared.get("Score") ?? [0, 0];
    show("[role=status]", `Blue ${blue}, red ${red}`);
  }
  throw await client.ended;
}

const [pen, links] = [document.querySelector("canvas")?.getContext("2d"), document.querySelector("select")];
if (pen && links) play(pen, links).catch((error: unknown) => show("[role=status]", messageOf(error)));
