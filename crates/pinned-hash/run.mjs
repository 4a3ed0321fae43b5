// Runs the wasm32 build that is named as the argument, and prints what a native build prints.

import { readFileSync } from "node:fs";

// With no imports, the module cannot reach JavaScript's own mathematics.
const { instance } = await WebAssembly.instantiate(readFileSync(process.argv[2]), {});
const hex = (value) => BigInt.asUintN(64, value).toString(16).padStart(16, "0");
for (const name of ["scenario", "glam", "rigid"]) {
  console.log(name, hex(instance.exports[name](false)), hex(instance.exports[name](true)));
}
