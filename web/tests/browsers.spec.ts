/** Lost connections in each browser. */

import { setTimeout as sleep } from "node:timers/promises";
import { expect } from "@playwright/test";
import { BROWSERS, expectLeave, expectResume, join, look, racesIn } from "./race.js";

for (const program of BROWSERS) {
  const test = racesIn(program);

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
    await expectLeave(race);
  });

  test(`${program} finds a server on 127.0.0.1 by the name localhost`, async ({ race }) => {
    race.options.address = race.ready.address.replace("127.0.0.1", "localhost");
    await join(race);
  });

  test(`${program} joins although its first dial gets no answer`, async ({ race }) => {
    race.relay.offline = true;
    await race.tab.goto(race.url);
    await expect.poll(() => race.relay.lost).toBeGreaterThan(0);
    race.relay.offline = false;
    await expect.poll(() => look(race.tab)).toMatchObject({ phase: "playing" });
  });
}
