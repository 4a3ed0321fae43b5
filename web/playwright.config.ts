import { existsSync } from "node:fs";
import path from "node:path";
import { defineConfig } from "@playwright/test";

const candidates = (process.env.PATH ?? "").split(path.delimiter).map((folder) => path.join(folder, "chromium"));

export default defineConfig({
  testDir: "tests",
  // Every test waits for an outcome and times nothing, so these only bound a failure.
  timeout: 240_000,
  expect: { timeout: 60_000 },
  workers: 1,
  forbidOnly: true,
  reporter: "list",
  use: {
    viewport: { width: 960, height: 640 },
    launchOptions: {
      executablePath: process.env.CHROMIUM ?? candidates.find((file) => existsSync(file)),
      args: ["--enable-unsafe-swiftshader", "--use-angle=swiftshader"],
    },
  },
});
