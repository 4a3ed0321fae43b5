import { load, messageOf, type ConnectOptions } from "foretick";
import * as core from "./wasm/core.js";
import type { Input, State } from "./wasm/fields.js";

interface Dungeon {
  Input: Input;
  State: State;
  Setup: { name: string; rows: string[] };
  Event: "Ready" | { Chat: { name: string; text: string } };
  Shared: {
    Profile: { name: string; team: string; ready: boolean };
    Character: { gold: number; items: string[] };
    Scores: Record<string, number>;
  };
}

function show(selector: string, text: string): void {
  document.querySelector(selector)?.replaceChildren(text);
}

async function play(pen: CanvasRenderingContext2D): Promise<void> {
  const { address, fingerprints } = (await (await fetch("server.json")).json()) as ConnectOptions;
  const client = await (await load<Dungeon>(core)).connect({ address, fingerprints, name: "you" });
  document.querySelector("button")?.addEventListener("click", () => client.send("Ready"));
  show("p", client.setup.name);

  client.onNotice = (notice) => {
    if (notice.type === "mapChanged") show("p", client.setup.name);
    if (notice.type === "event" && notice.event !== "Ready") {
      show("#chat", `${notice.event.Chat.name}: ${notice.event.Chat.text}`);
    }
    if (notice.type !== "shared") return;
    const party = client.shared.all("Profile").map(([, { name, team, ready }]) => `${name} (${team}${ready ? ", ready" : ""})`);
    const { gold = 0, items = [] } = client.shared.get("Character", { player: client.player }) ?? {};
    show("#party", party.join(", "));
    show("#scores", Object.entries(client.shared.get("Scores") ?? {}).map((score) => score.join(": ")).join(", "));
    show("#items", [`${gold} gold`, ...items].join(", "));
  };

  const held = new Set<string>();
  onkeydown = onkeyup = ({ type, code }) => {
    held[type === "keydown" ? "add" : "delete"](code);
    const [x, y] = [["Left", "Right"], ["Up", "Down"]].map((keys) => keys.map((key) => Number(held.has(`Arrow${key}`))).reduce((less, more) => more - less));
    client.setInput({ way: { x, y } });
  };

  const tile = (x: number, y: number, size: number, colour: string) => {
    pen.fillStyle = colour;
    pen.fillRect(40 * x + 20 - size / 2, 40 * y + 20 - size / 2, size, size);
  };
  while (client.phase !== "ended") {
    await new Promise(requestAnimationFrame);
    pen.reset();
    client.setup.rows.forEach((row, y) => {
      row.split("").forEach((kind, x) => tile(x, y, 40, { "#": "dimgrey", X: "lightgreen" }[kind] ?? "gainsboro"));
    });
    for (const thing of client.draw()) {
      const { x, y } = thing.state.at;
      if (thing.kind === "Hero") tile(x, y, 20, thing.player === client.player ? "crimson" : "steelblue");
      else if (thing.kind === "Chest") tile(x, y, 24, "goldenrod");
      else if (!thing.state.open) tile(x, y, 40, "sienna");
    }
  }
  throw await client.ended;
}

const pen = document.querySelector("canvas")?.getContext("2d");
if (pen) play(pen).catch((error: unknown) => show("p", messageOf(error)));
