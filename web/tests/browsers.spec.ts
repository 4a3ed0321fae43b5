/** Lost connections in each browser. Playwright cannot drive a stock Firefox, so Puppeteer does. */

import { once } from "node:events";
import { readFile } from "node:fs/promises";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import path from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { expect } from "@playwright/test";
import type { Client, GameTypes } from "foretick";
import { launch, type Page } from "puppeteer-core";
import { findProgram, type Program, ROOT, test as base } from "./programs.js";
import { Relay } from "./relay.js";

const TYPES: Record<string, string> = { ".html": "text/html", ".js": "text/javascript", ".wasm": "application/wasm" };

/** The tutorial's page, which needs no WebGL, and its server behind a relay. */
interface Race {
  tab: Page;
  url: string;
  relay: Relay;
  server: Program;
}

function look(tab: Page) {
  return tab.evaluate(() => {
    const { client } = window as { client?: Client<GameTypes> };
    const { resumes = 0, ticks = 0, lateTicks = 0 } = client?.stats() ?? {};
    const text = document.querySelector("p")?.textContent;
    return { phase: client?.phase, player: client?.player, resumes, onTime: ticks - lateTicks, text };
  });
}

async function join({ tab, url }: Race): Promise<void> {
  await tab.goto(url);
  await expect.poll(() => look(tab)).toMatchObject({ phase: "playing" });
}

async function expectResume({ tab, server }: Race, before: number): Promise<void> {
  await expect.poll(async () => (await look(tab)).resumes).toBeGreaterThan(before);
  const { onTime } = await look(tab);
  await expect.poll(async () => (await look(tab)).onTime).toBeGreaterThan(onTime + 60);
  expect(await look(tab)).toMatchObject({ player: 1 });
  expect(server.errors).not.toContain("left");
}

for (const [browser, program] of [["chrome", "chromium"], ["firefox", "firefox-esr"]] as const) {
  const test = base.extend<{ race: Race }>({
    race: async ({ run }, use) => {
      const [server, relay] = [run("examples/cars server --json --listen 127.0.0.1:0 --grace 20"), new Relay()];
      const { address, fingerprint } = await server.ready();
      const where = JSON.stringify({ address: await relay.open(address), fingerprints: [fingerprint] });
      const site = createServer((request, response) => {
        const name = path.basename(request.url ?? "") || "index.html";
        response.setHeader("content-type", TYPES[path.extname(name)] ?? "text/plain");
        readFile(path.join(ROOT, "web/cars/dist", name)).then(
          (file) => response.end(file),
          () => response.end(where),
        );
      });
      await once(site.listen(0, "127.0.0.1"), "listening");
      const args = browser === "chrome" ? ["--no-sandbox"] : [];
      const running = await launch({ browser, executablePath: findProgram(program), args });
      const url = `http://127.0.0.1:${(site.address() as AddressInfo).port}/`;
      await use({ tab: await running.newPage(), url, relay, server });
      await running.close();
      site.close();
      relay.close();
    },
  });

  test(`${program} keeps its seat through a change of network of 3 s`, async ({ race }) => {
    await join(race);
    const { resumes } = await look(race.tab);
    race.relay.offline = true;
    race.relay.cut();
    await sleep(3000);
    race.relay.offline = false;
    await expectResume(race, resumes);
  });

  test(`${program} dials again when only one direction is dead, and can then leave`, async ({ race }) => {
    await join(race);
    for (const way of ["down", "up"] as const) {
      const { resumes } = await look(race.tab);
      race.relay.cut([way]);
      await expectResume(race, resumes);
    }
    await race.tab.evaluate(() => (window as { client?: Client<GameTypes> }).client?.leave());
    await expect.poll(() => race.server.errors).toContain("player 1 left: the client left");
  });

  test(`${program} joins although its first dial gets no answer`, async ({ race }) => {
    race.relay.offline = true;
    await race.tab.goto(race.url);
    await expect.poll(() => race.relay.lost).toBeGreaterThan(0);
    race.relay.offline = false;
    await expect.poll(() => look(race.tab)).toMatchObject({ phase: "playing" });
  });
}
