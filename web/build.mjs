#!/usr/bin/env node
// Builds a game for the browser, and installs what that takes.
//
//     node web/build.mjs [CRATE]
//
// CRATE is a folder whose library has `foretick::web::export!` in it; the default is the playground.
// The module and its types go to CRATE/page/wasm. If there is a CRATE/page/main.ts, it is bundled
// into CRATE/dist, beside the page's other files.

import { spawnSync } from "node:child_process";
import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import { fileURLToPath, pathToFileURL } from "node:url";

const WEB = path.dirname(fileURLToPath(import.meta.url));
const TARGET = "wasm32-unknown-unknown";
/** The compiler to fall back on, and its folder, which .ci/determinism shares. */
const CONDA_RUST = "1.94.0";
const CACHE = path.join(process.env.XDG_CACHE_HOME ?? path.join(os.homedir(), ".cache"), "foretick");
/** The packages that a rollback spends its time in. */
const SIMULATION = ["foretick-arena", "foretick-physics", "foretick-shared-sim", "glam", "libm", "parry3d"];

/**
 * Runs a program, and returns what it printed, or nothing if it failed.
 * @param {string[]} command
 * @param {import("node:child_process").SpawnSyncOptions} [options]
 */
function attempt([program = "", ...rest], options) {
  const done = spawnSync(program, rest, { stdio: ["ignore", "pipe", "inherit"], maxBuffer: 1 << 28, ...options });
  return done.status === 0 ? String(done.stdout) : undefined;
}

/** @type {(...call: Parameters<typeof attempt>) => string} */
function run(command, options) {
  const output = attempt(command, options);
  if (output === undefined) throw new Error(`\`${command.join(" ")}\` failed, or is not installed`);
  return output;
}

function installPackages() {
  const lock = fs.readFileSync(path.join(WEB, "package-lock.json"), "utf8");
  const mark = path.join(WEB, "node_modules", ".installed-lock");
  if (fs.existsSync(mark) && fs.readFileSync(mark, "utf8") === lock) return;
  console.error("installing the npm packages");
  // On Windows npm is a batch file, which only a shell runs.
  run(["npm ci --ignore-scripts --no-audit --no-fund --loglevel=error"], { cwd: WEB, shell: true });
  fs.writeFileSync(mark, lock);
}

/**
 * The environment in which cargo can build for wasm32.
 * @param {string} cwd The crate, which may choose its own toolchain.
 */
function wasmEnvironment(cwd) {
  const library = run([process.env.RUSTC ?? "rustc", "--print", "target-libdir", "--target", TARGET], { cwd });
  if (fs.existsSync(library.trim())) return process.env;
  const prefix = path.join(CACHE, `rust-${CONDA_RUST}`);
  // The mark is written last, so an install that was cut short is made again.
  const mark = path.join(prefix, "complete");
  if (!fs.existsSync(mark)) {
    if (attempt(["rustup", "target", "add", TARGET], { cwd }) !== undefined) return process.env;
    if (attempt(["micromamba", "--version"]) === undefined) {
      throw new Error(`rustup cannot add ${TARGET}, and there is no micromamba to fall back on`);
    }
    console.error(`installing Rust ${CONDA_RUST} from conda-forge instead`);
    fs.rmSync(prefix, { recursive: true, force: true });
    const packages = ["rust", `rust-std-${TARGET}`, "rust-std-aarch64-unknown-linux-gnu"];
    const versions = packages.map((name) => `${name}=${CONDA_RUST}`);
    run(["micromamba", "create", "-q", "-y", "-p", prefix, "-c", "conda-forge", ...versions]);
    fs.writeFileSync(mark, "");
  }
  const bin = path.join(prefix, process.platform === "win32" ? "Library/bin" : "bin");
  return { ...process.env, RUSTC: path.join(bin, "rustc"), PATH: [process.env.PATH, bin].join(path.delimiter) };
}

/**
 * Cargo's flags to optimise the simulation for speed, and the rest for size.
 * @param {string} cwd
 */
function profile(cwd) {
  const used = run(["cargo", "tree", "--target", TARGET, "--edges=normal", "--prefix=none"], { cwd });
  const fast = SIMULATION.filter((name) => used.includes(`\n${name} v`)).map((name) => `package.${name}.opt-level=3`);
  return ["lto=true", "codegen-units=1", 'opt-level="s"', ...fast].map((setting) => `--config=profile.release.${setting}`);
}

/**
 * Compiles the crate's library. Returns the module, the version of wasm-bindgen in it, and the
 * folder that is kept for building.
 * @param {string} cwd
 */
function compile(cwd) {
  const workspace = run(["cargo", "metadata", "--no-deps", "--format-version=1"], { cwd });
  const scratch = path.join(/** @type {{target_directory: string}} */ (parse(workspace)).target_directory, "web");
  const flags = ["--lib", "--crate-type=cdylib", "--release", "--target", TARGET, "--target-dir", scratch];
  const env = wasmEnvironment(cwd);
  const lines = run(["cargo", "rustc", ...flags, ...profile(cwd), "--message-format=json-render-diagnostics"], { cwd, env });
  const built = /** @type {{package_id?: string, filenames?: string[]}[]} */ (lines.trim().split("\n").map(parse));
  const module = built.flatMap((line) => line.filenames ?? []).findLast((file) => file.endsWith(".wasm"));
  const version = built.map((line) => /#wasm-bindgen@(.+)/.exec(line.package_id ?? "")?.[1]).find(Boolean);
  if (!module || !version) throw new Error(`the crate in ${cwd} does not depend on foretick`);
  return { module, version, scratch };
}

/** @type {(json: string) => unknown} */
const parse = (json) => JSON.parse(json);

/**
 * Writes the JavaScript that loads the module. Only the very same version of wasm-bindgen can.
 * @param {ReturnType<typeof compile>} compiled
 * @param {string} folder
 */
function bind({ module, version, scratch }, folder) {
  const cwd = path.join(scratch, "bindgen");
  fs.cpSync(path.join(WEB, "bindgen"), cwd, { recursive: true, preserveTimestamps: true });
  run(["cargo", "update", "--quiet", "wasm-bindgen-cli-support", "--precise", version], { cwd });
  run(["cargo", "run", "--quiet", "--target-dir", "target", "--", module, folder], { cwd });
}

/**
 * Has the module say what its input and its state are.
 * @param {string} folder
 */
async function declare(folder) {
  fs.writeFileSync(path.join(folder, "package.json"), '{ "type": "module" }\n');
  /** @type {unknown} */
  const loaded = await import(pathToFileURL(path.join(folder, "core.js")).href);
  const core = /** @type {{initSync(from: object): void, exportedGame?(): {declarations(): string}}} */ (loaded);
  if (!core.exportedGame) throw new Error("the crate's library has no `foretick::web::export!(YourGame);` in it");
  core.initSync({ module: fs.readFileSync(path.join(folder, "core_bg.wasm")) });
  fs.writeFileSync(path.join(folder, "fields.d.ts"), core.exportedGame().declarations());
}

/**
 * @param {string} page
 * @param {string} dist
 */
async function bundle(page, dist) {
  const esbuild = await import("esbuild");
  const { outputFiles } = await esbuild.build({
    entryPoints: [path.join(page, "main.ts")],
    alias: { foretick: path.join(WEB, "client", "index.ts") },
    nodePaths: [path.join(WEB, "node_modules")],
    loader: { ".woff2": "file" },
    outdir: dist,
    bundle: true,
    format: "esm",
    target: "es2022",
    minify: true,
    sourcemap: true,
    write: false,
  });
  // It writes over what is there and removes nothing, since the folder may not be ours alone.
  const wasm = path.join(page, "wasm");
  fs.cpSync(page, dist, { recursive: true, filter: (file) => file !== wasm && !file.endsWith(".ts") });
  fs.copyFileSync(path.join(wasm, "core_bg.wasm"), path.join(dist, "core_bg.wasm"));
  for (const file of outputFiles) fs.writeFileSync(file.path, file.contents);
}

try {
  const [folder = path.join(WEB, "playground"), extra] = process.argv.slice(2);
  const crate = path.resolve(folder);
  if (extra !== undefined || !fs.existsSync(path.join(crate, "Cargo.toml"))) {
    throw new Error("usage: node web/build.mjs [CRATE], where CRATE is a folder with a Cargo.toml");
  }
  const [page, wasm, dist] = [path.join(crate, "page"), path.join(crate, "page", "wasm"), path.join(crate, "dist")];
  installPackages();
  bind(compile(crate), wasm);
  await declare(wasm);
  const hasPage = fs.existsSync(path.join(page, "main.ts"));
  if (hasPage) await bundle(page, dist);
  console.error(`built ${path.relative(".", hasPage ? dist : wasm)}`);
} catch (error) {
  console.error(`error: ${error instanceof Error ? error.message : String(error)}`);
  process.exitCode = 1;
}
