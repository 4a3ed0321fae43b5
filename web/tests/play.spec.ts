import { writeFileSync } from "node:fs";
import { expect } from "@playwright/test";
import type { Client, Point, Stats } from "foretick";
import type { State as Car } from "../cars/page/wasm/fields.js";
import { DEMO, distance, FEW_FRAMES, Player } from "./player.js";
import { test } from "./programs.js";

test("a key moves the player before the server answers, and a native client sees it move", async ({ page, run }) => {
  const demo = await run(`${DEMO} --bots 3 --mode free --spawn 0,0.02,15 --rtt 500`).ready();
  const witness = run("examples/watch", demo.address);
  const player = await Player.on(page, demo.page + FEW_FRAMES);
  await expect.poll(async () => (await player.drawn()).filter(({ kind }) => kind === "Fighter")).toHaveLength(4);

  /** Walks from rest. Returns how far it was drawn to have gone while the server still had it at rest. */
  const headStart = async (key: string) => {
    await expect.poll(() => player.gap()).toBe(0);
    await player.play(30);
    const walk = await player.match.evaluateHandle(({ client }) => {
      const along = (entities: ReturnType<typeof client.draw>) => {
        const own = entities.find((entity) => entity.player === client.player);
        return own?.kind === "Fighter" ? own.state.body.position.z : NaN;
      };
      const watch = async (start: number) => {
        let furthest = 0;
        for (;;) {
          const drawn = along(client.draw());
          if (along(client.confirmed().entities) !== start) return furthest;
          furthest = Math.max(furthest, Math.abs(drawn - start));
          await new Promise((wake) => setTimeout(wake, 10));
        }
      };
      return { furthest: watch(along(client.confirmed().entities)) };
    });
    await page.keyboard.down(key);
    const furthest = await walk.evaluate((watch) => watch.furthest);
    await page.keyboard.up(key);
    return furthest;
  };
  // A machine that stalls for the whole round trip sees no head start, so it may take another walk.
  await expect.poll(() => headStart("w")).toBeGreaterThan(0.5);

  const seen = () => {
    const lines = witness.lines.map((line) => JSON.parse(line) as { player: number; at: Point });
    const [x, y, z] = lines.findLast((line) => line.player === player.id)?.at ?? [NaN, NaN, NaN];
    return { x, y, z };
  };
  await expect.poll(async () => distance(seen(), (await player.places()).predicted)).toBeLessThan(0.01);
  expect(distance(seen(), { x: 0, y: 0, z: 15 })).toBeGreaterThan(0.5);

  await page.getByLabel("Prediction").uncheck();
  await expect.poll(() => headStart("s")).toBe(0);
});

test("on a lossy link wasm and the native server never disagree", async ({ page, run }) => {
  const demo = await run(`${DEMO} --bots 4 --net lan`).ready();
  const player = await Player.on(page, demo.page + FEW_FRAMES);
  await page.getByLabel("Delay").fill("140");
  await page.getByLabel("Jitter").fill("25");
  await page.getByLabel("Loss").fill("10");
  await page.getByLabel("Capsule").check();
  await page.locator("#renderer").click({ position: { x: 480, y: 200 } });

  const before = await player.stats();
  const moves = ["w Shift ArrowLeft", "w d Space", "a c ArrowUp e", "w g ArrowDown", "f w", "w Shift ArrowRight", "f s"];
  const kinds = new Set<string>();
  /** Snapshots that were compared with a prediction, with no other cause to blame. */
  const compared = ({ snapshots, corrections }: Stats) => snapshots - corrections.lateInput - corrections.outside;
  // The bots kill, so it plays on until it has done everything.
  for (let turn = 0; compared(await player.stats()) < compared(before) + 700 || kinds.size < 5; turn++) {
    const keys = moves[turn % moves.length]?.split(" ") ?? [];
    for (const key of keys) await page.keyboard.down(key);
    await player.play(40);
    for (const key of keys) await page.keyboard.up(key);
    const { entities } = await player.match.evaluate(({ client }) => client.confirmed());
    const scenery = (await player.drawn()).filter(({ kind }) => kind === "Crate" || kind === "Platform");
    for (const { kind } of [...entities, ...scenery]) kinds.add(kind);
  }

  const stats = await player.stats();
  const [ticks, snapshots] = [stats.ticks - before.ticks, stats.snapshots - before.snapshots];
  console.log(`${ticks} ticks, ${snapshots} snapshots, corrections: ${JSON.stringify(stats.corrections)}`);
  expect(stats.corrections.desync).toBe(0);
  expect(stats.roundTripMs).toBeGreaterThan(90);
  expect(snapshots).toBeLessThan(0.96 * ticks);
  await expect(page.locator("#graphs")).toContainText("desync 0");
});

test("on a level from a file, the overlays and the reconciliation switch show what happened", async ({ page, run }, info) => {
  // A floor with a wall 2 m ahead of the player, and an island for the bot behind the wall.
  const quad = (...corners: string[]) => `${corners.map((corner) => `v ${corner}\n`).join("")}f -4 -3 -2 -1\n`;
  const level = info.outputPath("level.obj");
  const wall = quad("-900 -50 -2", "900 -50 -2", "900 90 -2", "-900 90 -2");
  writeFileSync(level, quad("-900 0 -900", "-900 0 90", "900 0 90", "900 0 -900") + wall);
  // The bot joins first, and takes the first spawn point.
  const demo = run(`${DEMO} --bots 1 --rtt 100 --spawn 0,0.02,-600 --spawn 0,0.02,0 --level`, level);
  const { page: url } = await demo.ready();
  await expect.poll(() => demo.lines.length).toBeGreaterThan(1);
  const player = await Player.on(page, url + FEW_FRAMES);
  expect(await player.match.evaluate(({ client }) => client.setup.mesh.triangles.length)).toBe(4);

  await page.keyboard.down("w");
  await expect
    .poll(() => player.match.evaluate(({ client }) => client.ask("feel")))
    .toMatchObject({ ground: { normal: [0, 1, 0] }, contacts: [{ normal: [0, 0, 1] }] });
  await page.keyboard.up("w");

  // A press that a stall makes over half a second late is dropped, so each is tried until it acts.
  const verdict = () => page.keyboard.press("e").then(() => page.locator("#verdict").textContent());
  await expect.poll(verdict).toMatch(/^Miss · the server rewound \d{3} ms/);
  expect(await player.match.evaluate(({ overlays }) => overlays.rewind.children.length)).toBeGreaterThan(2);
  await page.keyboard.press("5");
  await expect.poll(verdict).toContain("rewound 17 ms");

  // A grenade at its feet hurts and throws it, which only the server knows.
  await page.keyboard.press("2");
  await page.evaluate(() => Object.assign(window.playground?.shell.controls.look ?? {}, { pitch: -89 }));
  const thrown = async () => {
    await page.keyboard.press("g");
    return player.match.evaluate(({ client }) => client.confirmed().entities[0]?.state);
  };
  await expect.poll(thrown).not.toMatchObject({ health: 100 });
  await player.play(30);
  await expect(page.locator("#health")).toHaveText("100");
  await page.keyboard.press("2");
  await expect(page.locator("#health")).not.toHaveText("100");
  await expect.poll(() => player.gap()).toBe(0);
  expect((await player.stats()).corrections.desync).toBe(0);
});

test("names and chat stay text", async ({ page, run }) => {
  const markup = '<img src=x onerror="window.ran=1"><b>';
  const demo = await run(`${DEMO} --bots 1 --mode free`).ready();
  await Player.on(page, `${demo.page}${FEW_FRAMES}&name=${encodeURIComponent(markup)}`);
  await expect(page.locator("#scores .own bdi")).toHaveText(markup);
  await page.keyboard.press("Enter");
  await page.getByLabel("Chat").fill(`say ${markup}`);
  await page.keyboard.press("Enter");
  await expect(page.locator("#feed")).toHaveText(`${markup}: say ${markup}`);
  await expect(page.locator(":is(#feed, #scores, #labels) :is(img, b)")).toHaveCount(0);
});

for (const [which, program, folder] of [
  ["today's", "examples/cars", "web/cars/dist"],
  ["the release's", "released-cars", "web/released/dist"],
] as const) {
  test(`${which} tutorial game builds for the browser and plays`, async ({ page, run }) => {
    const demo = await run(`${program} demo --web --port 0 --json --bots 1 --page ${folder}`).ready();
    await page.goto(demo.page);
    await expect(page.getByRole("status")).toContainText("Arrow keys");
    const read = () =>
      page.evaluate(() => {
        const { client } = window as unknown as { client: Client<{ Input: object; State: Car }> };
        return { x: client.confirmed().entities[0]?.state.place.x, desyncs: client.stats().corrections.desync };
      });
    await page.keyboard.down("ArrowUp");
    await expect.poll(async () => Math.abs((await read()).x ?? 0)).toBeGreaterThan(40);
    expect((await read()).desyncs).toBe(0);
  });
}

test("a page holds the shared values, and follows its room to another map", async ({ page, run }) => {
  const demo = await run("examples/dungeon demo --web --port 0 --json --bots 1 --page web/dungeon/dist").ready();
  await page.goto(demo.page);
  // Either may join first.
  await expect(page.locator("#party")).toContainText(/you \((red|blue)\)/);
  await expect(page.locator("#party")).toContainText(/bot-1 \((red|blue)/);
  await expect(page.locator("#items")).toHaveText("0 gold");
  // The bot goes on through the maps, and comes back to the lobby to wait for the page.
  await expect(page.getByRole("status")).toHaveText("lobby");
  await page.getByRole("button").click();
  await expect(page.getByRole("status")).toHaveText("crypt");
  await expect(page.locator("#scores")).toContainText(/(red|blue): [1-9]/);
  await expect(page.getByRole("status")).toHaveText("vault");
});
