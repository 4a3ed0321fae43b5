/** The tutorial's page in a real browser. Playwright cannot drive a stock Firefox, so Puppeteer does. */

import { once } from "node:events";
import { readFile } from "node:fs/promises";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import path from "node:path";
import { expect } from "@playwright/test";
import type { Client, ConnectOptions, GameTypes } from "foretick";
import { launch, type Page } from "puppeteer-core";
import { findProgram, type Program, type Ready, ROOT, test as base } from "./programs.js";
import { Relay } from "./relay.js";

export const BROWSERS = ["chromium", "firefox-esr"] as const;
const TYPES: Record<string, string> = { ".html": "text/html", ".js": "text/javascript", ".wasm": "application/wasm" };

/** That page, which needs no WebGL, and its server behind a relay. */
export interface Race {
  tab: Page;
  url: string;
  relay: Relay;
  server: Program;
  ready: Ready;
  /** What the page is told. A test can change it before the page loads. */
  options: ConnectOptions;
}

export function look(tab: Page) {
  return tab.evaluate(() => {
    const { client } = window as { client?: Client<GameTypes> };
    const { resumes = 0, ticks = 0, lateTicks = 0, carrier } = client?.stats() ?? {};
    const text = document.querySelector("p")?.textContent;
    return { phase: client?.phase, player: client?.player, resumes, onTime: ticks - lateTicks, carrier, text };
  });
}

export async function join({ tab, url }: Race): Promise<void> {
  await tab.goto(url);
  await expect.poll(() => look(tab)).toMatchObject({ phase: "playing" });
}

export async function expectResume({ tab, server }: Race, before: number): Promise<void> {
  await expect.poll(async () => (await look(tab)).resumes).toBeGreaterThan(before);
  const { onTime } = await look(tab);
  await expect.poll(async () => (await look(tab)).onTime).toBeGreaterThan(onTime + 60);
  expect(await look(tab)).toMatchObject({ player: 1 });
  expect(server.errors).not.toContain("left");
}

export async function expectLeave({ tab, server }: Race): Promise<void> {
  await tab.evaluate(() => (window as { client?: Client<GameTypes> }).client?.leave());
  await expect.poll(() => server.errors).toContain("player 1 left: the client left");
}

/** Tests with a race in this browser, against a server with these further flags. */
export function racesIn(program: (typeof BROWSERS)[number], ...flags: string[]) {
  return base.extend<{ race: Race }>({
    race: async ({ run }, use) => {
      const [server, relay] = [run("examples/cars server --json --listen 127.0.0.1:0 --grace 20", ...flags), new Relay()];
      const ready = await server.ready();
      const options = { address: await relay.open(ready.address), fingerprints: [ready.fingerprint] };
      const site = createServer((request, response) => {
        const name = path.basename(request.url ?? "") || "index.html";
        response.setHeader("content-type", TYPES[path.extname(name)] ?? "text/plain");
        readFile(path.join(ROOT, "web/cars/dist", name)).then(
          (file) => response.end(file),
          () => response.end(JSON.stringify(options)),
        );
      });
      await once(site.listen(0, "127.0.0.1"), "listening");
      const browser = program === "chromium" ? "chrome" : "firefox";
      const args = browser === "chrome" && process.getuid?.() === 0 ? ["--no-sandbox"] : [];
      // A WebSocket cannot pin a certificate, and these tests have no public authority.
      const acceptInsecureCerts = flags.includes("--websocket");
      const running = await launch({ browser, executablePath: findProgram(program), args, acceptInsecureCerts });
      const url = `http://127.0.0.1:${(site.address() as AddressInfo).port}/`;
      await use({ tab: await running.newPage(), url, relay, server, ready, options });
      await running.close();
      site.close();
      relay.close();
    },
  });
}
