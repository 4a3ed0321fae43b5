import { expect } from "@playwright/test";
import type { Client } from "foretick";
import type { State } from "../ball/page/wasm/fields.js";
import { test } from "./programs.js";

interface Watched {
  client: Client<{ Input: object; State: State }>;
  /** The milliseconds spent in the module since the last frame. */
  spent: number;
}

const DEMO = "examples/ball demo --web --port 0 --json --bots 5 --net mobile --page web/ball/dist";

test("a page predicts every car and the ball, and agrees with a native server", async ({ page, run }) => {
  await page.goto((await run(DEMO).ready()).page);
  await page.getByLabel("Your link").selectOption("mobile");
  await page.keyboard.down("ArrowUp");
  await expect(page.locator("#figures")).toContainText("Guessed wrong for player");
  const read = () =>
    page.evaluate(() => {
      const { client } = window as unknown as Watched;
      return { entities: client.confirmed().entities.length, ...client.stats() };
    });
  await expect.poll(async () => (await read()).ticks).toBeGreaterThan(300);
  expect(await read()).toMatchObject({ entities: 7, corrections: { desync: 0 } });
});

test("benchmark: the module's time in a frame", async ({ page, run }) => {
  test.skip(!process.env.FORETICK_BENCH, "it only measures, so it runs when FORETICK_BENCH is set");
  await page.addInitScript(() => {
    const watched = Object.assign(window as unknown as Watched, { spent: 0 });
    const instantiate = WebAssembly.instantiateStreaming;
    const timed = (call: (...values: unknown[]) => unknown) => (...values: unknown[]) => {
      const began = performance.now();
      const result = call(...values);
      watched.spent += performance.now() - began;
      return result;
    };
    WebAssembly.instantiateStreaming = async (...from) => {
      const { module, instance } = await instantiate(...from);
      const all = Object.entries(instance.exports);
      const exports = all.map(([name, it]) => [name, typeof it === "function" ? timed(it as () => unknown) : it] as const);
      return { module, instance: { exports: Object.fromEntries(exports) } };
    };
  });
  await page.goto((await run(DEMO).ready()).page);
  await page.getByLabel("Your link").selectOption("mobile");
  await page.keyboard.down("ArrowUp");
  const times = await page.evaluate(async () => {
    const watched = window as unknown as Watched;
    const times: number[] = [];
    while (times.length < 1500) {
      await new Promise(requestAnimationFrame);
      times.push(watched.spent);
      watched.spent = 0;
    }
    return times.slice(300).sort((a, b) => a - b);
  });
  expect(times.at(-1)).toBeGreaterThan(0);
  console.log(`a frame takes ${times[600]?.toFixed(1)} ms at the median, and ${times[1188]?.toFixed(1)} ms at the 99th percentile`);
});
