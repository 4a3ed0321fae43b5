/** The native programs that the page plays against. Each is ended with its test. */

import { spawn, type ChildProcess } from "node:child_process";
import { once } from "node:events";
import { existsSync } from "node:fs";
import path from "node:path";
import { createInterface } from "node:readline";
import { expect, test as base } from "@playwright/test";

export const ROOT = path.resolve(import.meta.dirname, "../..");
const BUILT = path.resolve(ROOT, process.env.CARGO_TARGET_DIR ?? "target", "debug");

/** A browser on the PATH, or the one that a variable such as CHROMIUM or FIREFOX_ESR names. */
export function findProgram(name: string): string | undefined {
  const candidates = (process.env.PATH ?? "").split(path.delimiter).map((folder) => path.join(folder, name));
  return process.env[name.toUpperCase().replace("-", "_")] ?? candidates.find((file) => existsSync(file));
}

/** The line with which a server or a demo says where it is. */
export interface Ready {
  page: string;
  address: string;
  fingerprint: string;
  websocket?: string;
}

export class Program {
  /** What it has printed. */
  readonly lines: string[] = [];
  errors = "";
  readonly exited: Promise<number | null>;
  readonly #child: ChildProcess;

  constructor(command: string, ...more: string[]) {
    const [name = "", ...flags] = command.split(" ");
    const child = (this.#child = spawn(path.resolve(BUILT, name), [...flags, ...more], { cwd: ROOT }));
    createInterface(child.stdout).on("line", (line) => this.lines.push(line));
    child.stderr.on("data", (text: Buffer) => (this.errors += text.toString()));
    this.exited = once(child, "close").then(([code]) => code as number | null);
  }

  async ready(): Promise<Ready> {
    await expect.poll(() => this.lines[0] ?? this.errors).toContain('"event":"ready"');
    return JSON.parse(this.lines[0] ?? "") as Ready;
  }

  async stop(signal: NodeJS.Signals = "SIGKILL"): Promise<void> {
    this.#child.kill(signal);
    await this.exited;
  }
}

export type Run = (command: string, ...more: string[]) => Program;

export const test = base.extend<{ run: Run; watchdog: undefined }>({
  // eslint-disable-next-line no-empty-pattern -- Playwright reads a fixture's needs from this pattern.
  run: async ({}, use) => {
    const programs: Program[] = [];
    await use((...call) => {
      const program = new Program(...call);
      programs.push(program);
      return program;
    });
    await Promise.all(programs.map((program) => program.stop()));
  },
  /** No test may see an exception, a broken security policy, or a request to another host. */
  watchdog: [
    async ({ page }, use) => {
      const faults: string[] = [];
      page.on("pageerror", (error) => faults.push(String(error.stack)));
      page.on("console", (message) => {
        if (/Content Security Policy|THREE\.|panicked/.test(message.text())) faults.push(message.text());
      });
      page.on("request", (request) => {
        if (!/^(blob:)?http:\/\/127\.0\.0\.1:/.test(request.url())) faults.push(request.url());
      });
      await use(undefined);
      expect(faults).toEqual([]);
    },
    { auto: true },
  ],
});
