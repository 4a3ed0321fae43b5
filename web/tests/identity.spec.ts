/** Tokens as an identity provider makes them, minted with the `jose` package. */

import { writeFileSync } from "node:fs";
import { expect } from "@playwright/test";
import { exportJWK, exportSPKI, generateKeyPair, generateSecret, SignJWT } from "jose";
import { test, type Program, type Ready, type Run } from "./programs.js";

const ALGORITHMS = ["RS256", "ES256", "EdDSA", "Ed25519"];
const SERVER = "foretick-server --json --listen 127.0.0.1:0 --token-issuer https://id.example/ --token-audience game";

type Secret = Parameters<SignJWT["sign"]>[0];

async function makeKey(alg: string, kid = alg) {
  const { privateKey, publicKey } = await generateKeyPair(alg);
  return { alg, kid, secret: privateKey, pem: await exportSPKI(publicKey), jwk: { ...(await exportJWK(publicKey)), alg, kid } };
}

function mint({ alg, kid, secret }: { alg: string; kid?: string; secret: Secret }, sub: string): Promise<string> {
  const claims = { sub, iss: "https://id.example/", aud: ["account", "game"], spectator: null };
  return new SignJWT(claims).setProtectedHeader({ alg, kid }).setExpirationTime("10m").sign(secret);
}

function play(run: Run, { address }: Ready, token: string, seconds = 0.1): Program {
  return run(`foretick-bots --json --connect ${address} --seconds ${seconds} --token ${token}`);
}

async function verdict(run: Run, ready: Ready, token: Promise<string>): Promise<string> {
  const bot = play(run, ready, await token);
  return (await bot.exited) === 0 ? "played" : bot.errors;
}

test("each algorithm gets in, from a JWKS and from PEM, and another key's token does not", async ({ run }, info) => {
  const keys = await Promise.all(ALGORITHMS.map((alg) => makeKey(alg)));
  const forEncryption = { ...(await makeKey("RSA-OAEP")).jwk, use: "enc" };
  const files = {
    "jwks.json": JSON.stringify({ keys: [forEncryption, ...keys.map(({ jwk }) => jwk)] }),
    "keys.pem": keys.map(({ pem }) => pem).join("\n"),
  };
  for (const [name, text] of Object.entries(files)) {
    writeFileSync(info.outputPath(name), text);
    const server = run(`${SERVER} --token-public-key-file`, info.outputPath(name));
    const ready = await server.ready();
    for (const key of keys) {
      const sub = `${key.alg}|`.padEnd(255, "x");
      expect(await verdict(run, ready, mint(key, sub))).toBe("played");
      await expect.poll(() => server.errors).toContain(sub);
      expect(await verdict(run, ready, mint(await makeKey(key.alg), sub))).toContain("signature");
    }
    const confused = { alg: "HS256", secret: new TextEncoder().encode(text) };
    expect(await verdict(run, ready, mint(confused, "eve"))).toContain("not signed with ES256 or EdDSA or RS256");
  }
});

test("a shared secret gets in", async ({ run }, info) => {
  const { k: text = "" } = await exportJWK(await generateSecret("HS256", { extractable: true }));
  writeFileSync(info.outputPath("secret"), text);
  const ready = await run(`${SERVER} --token-secret-file`, info.outputPath("secret")).ready();
  expect(await verdict(run, ready, mint({ alg: "HS256", secret: new TextEncoder().encode(text) }, "ada"))).toBe("played");
});

test("a rotation locks nobody out, and a damaged file leaves the keys as they were", async ({ run }, info) => {
  const file = info.outputPath("jwks.json");
  const publish = (...keys: { jwk: object }[]) => writeFileSync(file, JSON.stringify({ keys: keys.map(({ jwk }) => jwk) }));
  const first = await makeKey("RS256", "0");
  publish(first);
  const server = run(`${SERVER} --token-public-key-file`, file);
  const ready = await server.ready();
  const stayer = play(run, ready, await mint(first, "stayer"), 600);
  await expect.poll(() => stayer.lines.length).toBeGreaterThan(0);

  let old = first;
  for (const [turn, alg] of ALGORITHMS.entries()) {
    const next = await makeKey(alg, `${turn + 1}`);
    const tokens = [mint(next, "early"), mint(old, "late")];
    await Promise.all(tokens);
    publish(old, next);
    expect(await Promise.all(tokens.map((token) => verdict(run, ready, token)))).toEqual(["played", "played"]);
    old = next;
  }
  expect(await verdict(run, ready, mint(first, "too late"))).toContain("not signed with EdDSA");

  writeFileSync(file, "<html>502 Bad Gateway</html>");
  expect(await verdict(run, ready, mint(old, "ada"))).toBe("played");
  await expect.poll(() => server.errors).toContain("the keys for tokens stay as they were");
  await stayer.stop("SIGINT");
  expect(await stayer.exited).toBe(0);
});
