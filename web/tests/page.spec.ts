import { get } from "node:http";
import path from "node:path";
import { expect } from "@playwright/test";
import type { ReplayViewer } from "../playground/page/replay-viewer.js";
import { DEMO, FEW_FRAMES, Player } from "./player.js";
import { ROOT, test } from "./programs.js";

test("a browser without WebTransport is told so, and still plays, pauses and seeks a replay", async ({ page, run }) => {
  await page.addInitScript(() => Reflect.deleteProperty(window, "WebTransport"));
  await page.goto((await run(`${DEMO} --bots 1`).ready()).page + FEW_FRAMES);
  await expect(page.getByRole("alert")).toContainText("This browser has no WebTransport");

  const picker = page.getByLabel("Open a replay");
  await picker.setInputFiles({ name: "<b>junk.replay", mimeType: "text/plain", buffer: Buffer.from("junk") });
  await expect(page.getByRole("alert")).toContainText(/Cannot open <b>junk.replay.*not a replay/s);

  await picker.setInputFiles(path.join(ROOT, "tests/fixtures/arena-1.replay"));
  await expect(page.locator("#phase")).toHaveText("replay");
  const viewer = await page.evaluateHandle(() => window.playground?.screen as ReplayViewer);
  const shown = () => viewer.evaluate(({ shown }) => shown);
  await expect.poll(shown).toBeGreaterThan(0);
  // On a slow machine it may have reached its end, where it pauses by itself.
  await page.locator("#pause").evaluate((button: HTMLElement) => button.textContent === "Pause" && button.click());

  const worldAt = async (seconds: number) => {
    await page.getByLabel("Time", { exact: true }).fill(String(seconds));
    await expect.poll(shown).toBe(seconds);
    return viewer.evaluate(({ entities }) => entities);
  };
  const early = await worldAt(1);
  expect(early.filter(({ kind }) => kind === "Fighter").length).toBeGreaterThan(1);
  expect(await worldAt(3.5)).not.toEqual(early);
  expect(await worldAt(1)).toEqual(early);
  await expect(page.locator("#clock")).toContainText("0:01.0 /");
  await page.getByRole("button", { name: "Play", exact: true }).click();
  await expect.poll(shown).toBeGreaterThan(1);
});

test("a clicked switch, a long name and a wrong file leave the game as it was", async ({ page, run }) => {
  const { page: address } = await run(`${DEMO} --bots 1`).ready();
  const player = await Player.on(page, `${address}${FEW_FRAMES}&name=${"W".repeat(64)}`);
  await page.locator("label", { hasText: "Smoothing" }).click();
  await expect.poll(() => page.evaluate(() => document.activeElement === document.body)).toBe(true);
  await page.keyboard.press("Space");
  await expect(page.locator("#smoothing")).not.toBeChecked();

  await expect(page.locator("#scores")).toContainText("WWWW");
  await expect(page.locator("#scores")).toBeInViewport({ ratio: 0.99 });

  await page.getByLabel("Open a replay").setInputFiles({ name: "junk.replay", mimeType: "text/plain", buffer: Buffer.from("junk") });
  await expect(page.locator("#banner")).toContainText("Cannot open junk.replay");
  await player.play(10);
});

test("without a built page the demo says how to build it", async ({ run }, info) => {
  const demo = run(`${DEMO} --page`, info.outputPath());
  expect(await demo.exited).toBe(1);
  expect(demo.errors).toContain(`node ${path.join("web", "build.mjs")}`);
});

test("the demo serves only its page, and only by loopback's names", async ({ run }) => {
  const { hostname, port } = new URL((await run(`${DEMO} --bots 1`).ready()).page);
  const status = (path: string, host = hostname) =>
    new Promise((resolve, reject) => {
      get({ hostname, port, path, headers: { host } }, (answer) => resolve(answer.resume().statusCode)).on("error", reject);
    });
  expect(await status("/core_bg.wasm", `localhost:${port}`)).toBe(200);
  expect(await status("/../Cargo.toml")).toBe(404);
  expect(await status("/", "elsewhere.example")).toBe(403);
});
