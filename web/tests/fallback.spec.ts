/** Networks that drop UDP. */

import { execFileSync } from "node:child_process";
import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import path from "node:path";
import { expect } from "@playwright/test";
import { findProgram, ROOT } from "./programs.js";
import { BROWSERS, expectLeave, expectResume, join, look, racesIn } from "./race.js";
import { TcpRelay } from "./relay.js";

for (const program of BROWSERS) {
  racesIn(program, "--websocket", "127.0.0.1:0")(
    `${program} falls back on a WebSocket, and its seat moves between the carriers`,
    async ({ race }) => {
      const { relay, tab } = race;
      const tcp = new TcpRelay();
      race.options.websocket = `wss://${await tcp.open(race.ready.websocket ?? "")}`;
      relay.offline = true;
      await join(race);
      expect([(await look(tab)).carrier, relay.lost > 0]).toEqual(["websocket", true]);
      for (const [dead, alive, carrier] of [[tcp, relay, "quic"], [relay, tcp, "websocket"]] as const) {
        const { resumes } = await look(tab);
        [dead.offline, alive.offline] = [true, false];
        dead.cut();
        await expectResume(race, resumes);
        await expect.poll(() => look(tab)).toMatchObject({ carrier });
      }
      await expectLeave(race);
      tcp.close();
    },
  );
}

/** Writes `authority.pem`, and a `chain.pem` for 127.0.0.1 with its `key.pem`. */
function certify(cwd: string): void {
  const make = (flags: string) =>
    execFileSync("openssl", `req -x509 -newkey rsa:2048 -nodes ${flags}`.split(" "), { cwd, stdio: "pipe" });
  make("-subj /CN=tests -keyout authority.key -out authority.pem");
  const extensions = "-addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=CA:FALSE";
  make(`-subj /CN=proxy -CA authority.pem -CAkey authority.key ${extensions} -keyout key.pem -out chain.pem`);
}

racesIn("chromium", "--websocket", "127.0.0.1:0", "--websocket-proxy", "--open")(
  "a browser and native clients fall back through nginx, set up as in deploy/nginx.conf",
  async ({ race, run }, info) => {
    const [folder, spare] = [info.outputPath("nginx"), new TcpRelay()];
    const front = await spare.open("");
    spare.close();
    mkdirSync(folder);
    certify(folder);
    const site = readFileSync(path.join(ROOT, "deploy/nginx.conf"), "utf8")
      .replace("listen 443", `listen ${front}`)
      .replace("http://127.0.0.1:4001", `http://${race.ready.websocket}`);
    const scratch = ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"].map((kind) => `${kind}_temp_path ${kind};`);
    const http = `http { access_log off; ${scratch.join(" ")}\n${site} }`;
    const top = "daemon off; master_process off; pid pid; error_log stderr notice; events {}";
    writeFileSync(path.join(folder, "nginx.conf"), `${top} ${http}`);
    const nginx = run(findProgram("nginx") ?? "nginx", "-e", "stderr", "-p", folder, "-c", "nginx.conf");
    await expect.poll(() => nginx.errors).toContain("event method");

    race.options.websocket = `wss://${front}/play`;
    race.relay.offline = true;
    await join(race);
    expect((await look(race.tab)).carrier).toBe("websocket");

    const { address, websocket } = race.options;
    const flags = `--json --count 2 --seconds 3 --connect ${address} --websocket ${websocket}`;
    const bots = run(`examples/cars bots ${flags} --fingerprint ${race.ready.fingerprint} --authority`, path.join(folder, "authority.pem"));
    expect([await bots.exited, bots.errors]).toEqual([0, ""]);
    expect(JSON.parse(bots.lines.at(-1) ?? "")).toMatchObject({ connected: 2, websocket_percent: 100, seen_players: expect.closeTo(2, 0) });
    const untrusting = run(`examples/cars bots --connect ${websocket} --fingerprint ${race.ready.fingerprint}`);
    expect([await untrusting.exited, untrusting.errors]).toEqual([1, expect.stringContaining("certificate was not accepted")]);
  },
);
