import { defineConfig } from "@playwright/test";
import { findProgram } from "./tests/programs.js";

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
      executablePath: findProgram("chromium"),
      args: ["--enable-unsafe-swiftshader", "--use-angle=swiftshader"],
    },
  },
});
