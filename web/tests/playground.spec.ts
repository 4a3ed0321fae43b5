/** The playground as a newcomer meets it. */

import { readdirSync, readFileSync } from "node:fs";
import path from "node:path";
import { expect, type Page } from "@playwright/test";
import type { ReplayViewer } from "../playground/page/replay-viewer.js";
import { DEMO, distance, FEW_FRAMES, Player } from "./player.js";
import { test } from "./programs.js";

const ALONE = `${DEMO} --bots 1 --net lan`;

async function say(page: Page, text: string): Promise<void> {
  await page.keyboard.press("Enter");
  await page.getByLabel("Chat").fill(text);
  await page.keyboard.press("Enter");
}

test("a reload keeps the name and the settings, and only Enter takes a new name", async ({ page, run }) => {
  const { page: address } = await run(`${DEMO} --bots 1 --mode free --net awful`).ready();
  await Player.on(page, address + FEW_FRAMES);
  const [name, own] = [page.getByLabel("Your name"), page.locator("#scores .own bdi")];
  await expect(own).toHaveText(/^guest-\d{4}$/);
  await expect(page.locator("#link-rest")).toHaveText("Also 5 % duplicated");
  for (const slider of ["Delay", "Jitter", "Loss"]) await page.getByLabel(slider).fill("0");
  const link = () => page.evaluate(() => window.playground?.shell.panel.link);
  expect(await link()).toEqual({ rttMs: 0, jitterMs: 0, lossPercent: 0 });
  await page.getByLabel("Smoothing").uncheck();

  await name.fill("bob");
  await expect(page.getByText("your score starts again")).toBeVisible();
  await name.press("Escape");
  await expect(name).not.toBeFocused();
  await expect(name).toHaveValue("");
  await name.fill("ada");
  await name.press("Enter");
  await expect(name).not.toBeFocused();
  await expect(own).toHaveText("ada");

  await page.reload();
  await expect(own).toHaveText("ada");
  await expect(page.getByLabel("Smoothing")).not.toBeChecked();
  expect(await link()).toEqual({ rttMs: 0, jitterMs: 0, lossPercent: 0 });
});

test("hints fit the mode, quick chat lines arrive, and a wall behind does not put the stack in the way", async ({ page, run }) => {
  const { page: address } = await run(`${ALONE} --mode free --spawn 29,0.02,29 --spawn 28,0.02,28 --spawn 0,0.02,0`).ready();
  const player = await Player.on(page, `${address}?fps=0&name=ada`);
  await expect.poll(() => player.match.evaluate(({ world }) => world.stack.visible)).toBe(false);
  await page.keyboard.down("w");
  await expect.poll(() => player.match.evaluate(({ world }) => world.stack.visible)).toBe(true);

  await page.locator("#renderer").click({ position: { x: 480, y: 200 } });
  await expect(page.locator("#keys span:visible")).toContainText(["move", "jump", "chat", "hide panels"]);
  await expect(page.locator("#keys span:visible", { hasText: /fire|grenade|drone/ })).toHaveCount(0);
  await player.match.evaluate(({ client }) => {
    for (const text of "123456") client.send({ Chat: { name: "", text } });
  });
  await expect(page.locator("#feed li")).toHaveText(["ada: 2", "ada: 3", "ada: 4", "ada: 5", /not sent/]);
});

test("a replay names its players, keeps to the one clicked, and plays up to its damage", async ({ page, run }, info) => {
  const recording = run(`${DEMO} --bots 2 --net lan --record`, info.outputPath("replays"));
  const player = await Player.on(page, `${(await recording.ready()).page}${FEW_FRAMES}&name=ada`);
  await say(page, "hello");
  await expect(page.locator("#feed")).toContainText("ada: hello");
  await player.play(150);
  await recording.stop("SIGINT");
  const buffer = readFileSync(path.join(info.outputPath("replays"), readdirSync(info.outputPath("replays"))[0] ?? ""));
  buffer.writeUInt8(buffer.readUInt8(buffer.length - 60) ^ 1, buffer.length - 60);

  await page.getByLabel("Open a replay").setInputFiles({ name: "a.replay", mimeType: "text/plain", buffer });
  await expect(page.locator("#feed")).toContainText("damaged");
  const viewer = await page.evaluateHandle(() => window.playground?.screen as ReplayViewer);
  const [bar, button] = [page.getByLabel("Time", { exact: true }), page.locator("#pause")];
  await expect(page.locator("#feed")).toContainText("ada: hello");
  await expect(button).toHaveText("Play");
  await page.locator("#scores li", { hasText: "ada" }).click();
  await expect(page.locator("#scores .own bdi")).toHaveText("ada");

  // She had not joined at the start.
  await bar.press("Home");
  await expect(page.locator("#scores")).not.toContainText("ada");
  await expect(page.locator("#feed")).not.toContainText("hello");
  await bar.press("End");
  await expect(page.locator("#scores .own bdi")).toHaveText("ada");
  await button.click();
  await expect.poll(() => viewer.evaluate(({ shown, replay }) => shown < replay.seconds - 0.2)).toBe(true);

  await page.keyboard.press("1");
  await expect(page.locator("#prediction")).toBeChecked();
});

test.describe("on a phone", () => {
  test.use({ viewport: { width: 390, height: 780 }, hasTouch: true, isMobile: true });

  /** The pairs among these parts of the page that cover each other, and the parts that reach outside it. */
  const clashes = (page: Page, ...selectors: string[]) =>
    page.evaluate((selectors) => {
      const boxes = selectors.map((name) => [name, document.querySelector(name)?.getBoundingClientRect() ?? new DOMRect(-1)] as const);
      return boxes.flatMap(([name, a], at) => [
        ...(a.left < 0 || a.top < 0 || a.right > innerWidth || a.bottom > innerHeight || !a.width ? [name] : []),
        ...boxes.slice(at + 1).filter(([, b]) => a.left < b.right && b.left < a.right && a.top < b.bottom && b.top < a.bottom).map(([other]) => name + other),
      ]);
    }, selectors);

  test("nothing covers anything, and fingers move, look and jump", async ({ page, run }) => {
    const demo = run(`${ALONE} --mode free --spawn 25,0.02,10`);
    const player = await Player.on(page, (await demo.ready()).page + FEW_FRAMES);
    for (const [width, height] of [[780, 390], [390, 780]] as const) {
      await page.setViewportSize({ width, height });
      await expect.poll(() => clashes(page, "#settings", "#scores", "#vitals", "#stick", "#stick + div")).toEqual([]);
    }
    await expect.poll(() => page.evaluate(() => window.playground?.shell.renderer.camera.fov)).toBeGreaterThan(90);

    const devtools = await page.context().newCDPSession(page);
    const touch = (type: "touchStart" | "touchMove" | "touchEnd", ...points: [number, number][]) =>
      devtools.send("Input.dispatchTouchEvent", { type, touchPoints: points.map(([x, y], id) => ({ x, y, id })) });
    const yaw = () => page.evaluate(() => window.playground?.shell.controls.look.yaw ?? NaN);
    const [start, faced] = [(await player.places()).confirmed, await yaw()];
    await touch("touchStart", [70, 700], [300, 400]);
    await touch("touchMove", [70, 640], [260, 400]);
    await expect.poll(async () => distance((await player.places()).confirmed, start)).toBeGreaterThan(1);
    expect(await yaw()).toBeCloseTo(faced + 14);
    await touch("touchEnd");
    await expect.poll(() => page.evaluate(() => Math.abs(window.playground?.shell.controls.input.walk.movement.y ?? 1))).toBe(0);
    const jumped = async () => {
      await page.getByRole("button", { name: "Jump" }).tap();
      await player.play(5);
      return (await player.places()).predicted.y;
    };
    await expect.poll(jumped).toBeGreaterThan(0.3);

    await page.getByRole("button", { name: "Settings" }).tap();
    await page.getByLabel("Smoothing").tap();
    await page.getByRole("button", { name: "Settings" }).tap();
    await demo.stop("SIGINT");
    await expect(page.getByRole("button", { name: "Join again" })).toBeVisible();
    expect(await clashes(page, "#settings", "#dialog .panel")).toEqual([]);

    // The room's last tick has taken everyone's name away.
    await player.match.evaluate(({ roster }) => roster.hear({ Killed: { by: 1, victim: 2 } }));
    await expect(page.locator("#feed li").last()).toHaveText(/^(bot-1|guest-\d+) took out (bot-1|guest-\d+)$/);
  });
});

test("the demo's address stays on the screen", async ({ run }) => {
  const demo = run("foretick demo --web --port 0 --bots 1 --seconds 2");
  expect(await demo.exited).toBe(0);
  const after = demo.lines.slice(demo.lines.findIndex((line) => line.startsWith("Play at")));
  expect(after.filter(Boolean).slice(0, 2)).toEqual([expect.stringMatching(/^Play at/), "1 bot played for 2 s:"]);
});
