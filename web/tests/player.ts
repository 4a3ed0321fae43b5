/** Opens the playground and reads its state. */

import { expect, type JSHandle, type Page } from "@playwright/test";
import type { Stats } from "foretick";
import type { Entity } from "../playground/page/arena.js";
import type { Match } from "../playground/page/match.js";

export const DEMO = "foretick demo --web --port 0 --json";
/** Without a graphics card each frame costs much, and no test looks at one. */
export const FEW_FRAMES = "?fps=4";

export class Player {
  readonly match: JSHandle<Match>;
  readonly id: number;

  private constructor(match: JSHandle<Match>, id: number) {
    this.match = match;
    this.id = id;
  }

  /** Waits until the page is playing and has drawn its own fighter. */
  static async on(page: Page, url?: string): Promise<Player> {
    if (url) await page.goto(url);
    await expect(page.locator("#phase")).toHaveText("playing");
    await expect(page.locator("#health")).not.toBeEmpty();
    const match = await page.evaluateHandle(() => window.playground?.screen as Match);
    return new Player(match, await match.evaluate(({ client }) => client.player));
  }

  stats(): Promise<Stats> {
    return this.match.evaluate(({ client }) => client.stats());
  }

  /** Waits until the server has run this many more ticks of it. */
  async play(ticks: number): Promise<void> {
    const goal = (await this.stats()).ticks + ticks;
    await expect.poll(async () => (await this.stats()).ticks, { intervals: [100] }).toBeGreaterThan(goal);
  }

  /** What the latest frame showed. */
  drawn(): Promise<readonly Entity[]> {
    return this.match.evaluate(({ entities }) => entities);
  }

  /** Its fighter's place as predicted and as the server last said, at one instant. */
  places(): Promise<Record<"predicted" | "confirmed", Place>> {
    return this.match.evaluate(({ client }) => {
      const [predicted, confirmed] = [client.predicted(), client.confirmed()].map(
        ({ entities }) => entities.find((entity) => entity.kind === "Fighter")?.state.body.position,
      );
      if (!predicted || !confirmed) throw new Error("the player has no fighter");
      return { predicted, confirmed };
    });
  }

  /** How far its prediction is from the server's word, in metres. */
  async gap(): Promise<number> {
    const { predicted, confirmed } = await this.places();
    return distance(predicted, confirmed);
  }
}

export type Place = Record<"x" | "y" | "z", number>;

export function distance(a: Place, b: Place): number {
  return Math.hypot(a.x - b.x, a.y - b.y, a.z - b.z);
}
