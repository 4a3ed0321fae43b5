import type { Cause, Stats } from "foretick";
import { find, make, write } from "./dom.js";
import { ACCENT, CAPSULE, FAULT, GHOST, WARNING } from "./palette.js";

export const SAMPLE_MS = 250;
/** Twenty seconds. */
const SAMPLES = 80;
const CAUSES: [Cause, string, string][] = [
  ["lateInput", "late input", WARNING],
  ["outside", "outside", GHOST],
  ["desync", "desync", FAULT],
];

interface Series {
  colour: string;
  values: number[];
  reading: HTMLElement;
}

/** A few series on one scale, each with its latest reading. */
class Graph {
  readonly element: HTMLElement;
  readonly #canvas = make("canvas");
  readonly #scale = make("small");
  readonly #series: Series[];
  readonly #unit: string;
  readonly #least: number;
  readonly #bars: boolean;

  constructor(title: string, unit: string, least: number, series: [name: string, colour: string][], bars = false) {
    this.#unit = unit;
    this.#least = least;
    this.#bars = bars;
    this.#series = series.map(([, colour]) => ({ colour, values: [], reading: make("b", [], colour) }));
    const legend = series.map(([name], at) => make("span", [`${name} `, this.#series[at]?.reading ?? ""]));
    this.element = make("section", [make("h2", [title, this.#scale]), this.#canvas, make("p", legend)]);
  }

  add(values: number[], readings: string[]): void {
    this.#series.forEach((series, at) => {
      series.values = [...series.values.slice(1 - SAMPLES), values[at] ?? 0];
      write(series.reading, readings[at] ?? "");
    });
    const most = Math.max(this.#least, ...this.#series.flatMap((series) => series.values));
    const decade = 10 ** Math.floor(Math.log10(most));
    const top = decade * ([1, 2, 3, 5].find((step) => step * decade >= most) ?? 10);
    write(this.#scale, `0 to ${top} ${this.#unit}`);
    this.#draw(top);
  }

  #draw(top: number): void {
    const { clientWidth: width, clientHeight: height } = this.#canvas;
    const pen = Object.assign(this.#canvas, { width: width * devicePixelRatio, height: height * devicePixelRatio })
      .getContext("2d", { willReadFrequently: true });
    if (!pen) return;
    pen.scale(devicePixelRatio, devicePixelRatio);
    pen.fillStyle = "#ffffff16";
    for (const share of [0, 0.5, 1]) pen.fillRect(0, Math.round(share * (height - 1)), width, 1);
    Object.assign(pen, { lineWidth: 1.5, lineJoin: "round" });
    for (const { colour, values } of this.#series) {
      const x = (at: number) => ((SAMPLES - values.length + at) / (SAMPLES - 1)) * (width - 2);
      const rise = (value: number) => (value / top) * (height - 2);
      pen.strokeStyle = pen.fillStyle = colour;
      if (this.#bars) {
        values.forEach((value, at) => value > 0 && pen.fillRect(x(at), height, 2, -3 - rise(value)));
        continue;
      }
      pen.beginPath();
      values.forEach((value, at) => pen.lineTo(x(at), height - 1 - rise(value)));
      pen.stroke();
      pen.lineTo(width - 2, height);
      pen.lineTo(x(0), height);
      pen.fillStyle = `${colour}24`;
      pen.fill();
    }
  }
}

/** Delay, buffers, bandwidth, and corrections by cause. */
export class Graphs {
  readonly #delay = new Graph("Delay", "ms", 50, [["round trip", ACCENT], ["others drawn", GHOST]]);
  readonly #buffers = new Graph("Buffers", "ms", 20, [["input", WARNING], ["view", CAPSULE]]);
  readonly #bandwidth = new Graph("Bandwidth", "kB/s", 1, [["down", GHOST], ["up", ACCENT]]);
  readonly #corrections = new Graph("Corrections", "cm", 10, CAUSES.map(([, name, colour]) => [name, colour]), true);
  /** The last second's readings, and the largest correction of each cause since the latest, in metres. */
  #recent: Stats[] = [];
  readonly #largest = new Map<Cause, number>();

  constructor() {
    const graphs = [this.#delay, this.#buffers, this.#bandwidth, this.#corrections];
    find("graphs", HTMLElement).replaceChildren(...graphs.map((graph) => graph.element));
  }

  corrected(cause: Cause, distance: number): void {
    this.#largest.set(cause, Math.max(distance, this.#largest.get(cause) ?? Number.MIN_VALUE));
  }

  sample(stats: Stats): void {
    const [earlier = stats] = this.#recent;
    this.#recent = [...this.#recent.slice(-3), stats];
    const ms = (value: number) => `${value.toFixed(0)} ms`;
    const age = stats.roundTripMs / 2 + stats.viewBufferMs;
    this.#delay.add([stats.roundTripMs, age], [ms(stats.roundTripMs), `−${ms(age)}`]);
    const buffers = [stats.inputBufferMs, stats.viewBufferMs];
    this.#buffers.add(buffers, buffers.map(ms));
    const rates = (["bytesReceived", "bytesSent"] as const).map(
      (count) => (stats[count] - earlier[count]) / 1000 / Math.max(stats.seconds - earlier.seconds, SAMPLE_MS / 1000),
    );
    this.#bandwidth.add(rates, rates.map((rate) => `${rate.toFixed(1)} kB/s`));
    this.#corrections.add(
      CAUSES.map(([cause]) => 100 * (this.#largest.get(cause) ?? 0)),
      CAUSES.map(([cause]) => String(stats.corrections[cause])),
    );
    this.#largest.clear();
  }
}
