import { writeFileSync } from "node:fs";
import { expect, type Page } from "@playwright/test";
import type { Client, ConnectOptions, Farewell } from "foretick";
import type { Arena } from "../playground/page/arena.js";
import { DEMO, distance, FEW_FRAMES, Player } from "./player.js";
import { test, type Ready } from "./programs.js";
import { Relay } from "./relay.js";

const QUIET = `${DEMO} --bots 1 --mode free --net lan --spawn 25,0.02,10`;

/** Has the page join `address` in place of the demo's own server, which its policy would forbid. */
async function redirect(page: Page, { fingerprint, address }: Omit<Ready, "page">): Promise<void> {
  await page.route("**/server.json", (route) =>
    route.fulfill({ json: { address, fingerprints: [fingerprint], link: {}, links: {} } }),
  );
}

/**
 * Does to a page what hiding its tab does, since Playwright keeps every page visible: no animation
 * frames, and no timers to speak of. Returns the way back.
 */
async function hide(page: Page): Promise<() => Promise<void>> {
  const hidden = await page.evaluateHandle(() => {
    const [frames, timer] = [window.requestAnimationFrame.bind(window), window.setTimeout.bind(window)];
    const waiting: FrameRequestCallback[] = [];
    const tell = (value: boolean) => {
      Object.defineProperty(document, "hidden", { value, configurable: true });
      document.dispatchEvent(new Event("visibilitychange"));
    };
    Object.assign(window, { requestAnimationFrame: waiting.push.bind(waiting), setTimeout: () => 0 });
    tell(true);
    const show = () => {
      Object.assign(window, { requestAnimationFrame: frames, setTimeout: timer });
      tell(false);
      waiting.forEach(frames);
    };
    return { waiting, show };
  });
  await expect.poll(() => hidden.evaluate(({ waiting }) => waiting.length)).toBeGreaterThan(0);
  return () => hidden.evaluate(({ show }) => show());
}

test("a hidden page lets go of its keys and ticks on, and a frozen one recovers", async ({ page, run }) => {
  const player = await Player.on(page, (await run(QUIET).ready()).page + FEW_FRAMES);
  const own = () => player.match.evaluate(({ client }) => client.confirmed().entities[0]?.state);
  await page.keyboard.down("c");
  await expect.poll(own).toMatchObject({ body: { crouched: true } });
  const show = await hide(page);
  await expect.poll(own).toMatchObject({ body: { crouched: false } });
  const onTime = async () => player.stats().then(({ ticks, lateTicks }) => ticks - lateTicks);
  await expect.poll(onTime).toBeGreaterThan((await onTime()) + 120);
  await show();

  const devtools = await page.context().newCDPSession(page);
  await devtools.send("Debugger.enable");
  await Promise.all([new Promise((paused) => devtools.once("Debugger.paused", paused)), devtools.send("Debugger.pause")]);
  await new Promise((wake) => setTimeout(wake, 3000));
  await devtools.send("Debugger.disable");
  // When the browser itself freezes a page, it says so first, and then closes its connections.
  const { resumes } = await player.stats();
  await page.evaluate(() => document.dispatchEvent(new Event("freeze")));
  await expect.poll(async () => (await player.stats()).resumes).toBeGreaterThan(resumes);

  const start = (await player.places()).confirmed;
  await page.keyboard.down("s");
  await expect.poll(async () => distance((await player.places()).confirmed, start)).toBeGreaterThan(1);
  await expect(page.locator("#phase")).toHaveText("playing");
  expect((await player.stats()).corrections.desync).toBe(0);
});

test.describe("with another server", () => {
  test.use({ bypassCSP: true });

  test("a connection that dies is replaced, and the seat and the chat survive it", async ({ page, run }) => {
    const [demo, relay] = [await run(QUIET).ready(), new Relay()];
    try {
      await redirect(page, { ...demo, address: await relay.open(demo.address) });
      const player = await Player.on(page, demo.page + FEW_FRAMES);
      relay.loseEvery = 11;
      await page.keyboard.down("a");
      await player.play(120);
      expect(relay.lost).toBeGreaterThan(10);

      relay.loseEvery = Infinity;
      const heard = await player.match.evaluateHandle(({ client }) => {
        const heard: string[] = [];
        client.onNotice = (notice) => {
          if (notice.type === "event" && notice.event !== "Follow") heard.push(notice.event.Chat?.text ?? "");
        };
        return heard;
      });
      const { resumes } = await player.stats();
      // Hidden, and with no packet to wake it, it has only its worker's timer.
      const show = await hide(page);
      relay.cut();
      await player.match.evaluate(({ client }) => client.send({ Chat: { name: "", text: "across the gap" } }));
      await expect.poll(async () => (await player.stats()).resumes).toBeGreaterThan(resumes);
      await expect.poll(() => heard.jsonValue()).toContain("across the gap");
      await show();
      await player.play(60);
      expect((await heard.jsonValue()).filter(Boolean)).toEqual(["across the gap"]);
      expect((await player.drawn()).map((entity) => entity.player).sort()).toEqual([1, 2]);
      expect((await player.stats()).corrections.desync).toBe(0);
    } finally {
      relay.close();
    }
  });

  test("a token lets it in, and each refusal gives its reason", async ({ page, run }, info) => {
    const secret = info.outputPath("secret");
    writeFileSync(secret, "a secret that is only ever used by this test");
    const server = await run("foretick-server --json --listen 127.0.0.1:0 --token-secret-file", secret).ready();
    const signer = run("foretick token --player ada --room main --token-secret-file", secret);
    expect(await signer.exited).toBe(0);
    await redirect(page, server);
    await page.goto((await run(QUIET).ready()).page + FEW_FRAMES);
    await expect(page.getByRole("alert")).toContainText("token");

    const join = (options: Partial<ConnectOptions>) =>
      page.evaluate(
        (options) =>
          window.playground?.game.connect(options).then(
            (client: Client<Arena>) => `player ${client.player}`,
            (error: unknown) => (error as Farewell).reason,
          ),
        { address: server.address, fingerprints: [server.fingerprint], token: signer.lines[0], ...options },
      );
    expect(await join({})).toBe("player 1");
    expect(await join({ room: "other" })).toBe("Token");
    expect(await join({ fingerprints: ["00".repeat(32)] })).toBe("Unreachable");
    expect(await join({ fingerprints: ["nonsense"] })).toBe("Setup");
    expect(await join({ link: { lossPercent: 101 } })).toBe("Setup");
  });

  test("a server that stops, or vanishes, gets a clear message", async ({ page, run }) => {
    const url = (await run(QUIET).ready()).page + FEW_FRAMES;
    const stopping = run("foretick-server --json --listen 127.0.0.1:0");
    await redirect(page, await stopping.ready());
    await Player.on(page, url);
    await stopping.stop("SIGINT");
    await expect(page.getByRole("alert")).toContainText("The server has stopped");

    const vanishing = run("foretick-server --json --listen 127.0.0.1:0 --grace 6");
    await redirect(page, await vanishing.ready());
    await page.getByRole("button", { name: "Join again" }).click();
    await Player.on(page);
    await vanishing.stop();
    await expect(page.getByRole("alert")).toContainText(/The server is lost.*fell silent/s);
  });
});
