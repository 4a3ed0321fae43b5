/** The message that covers the view when there is nothing to play. */

import { Farewell, messageOf, type Reason } from "foretick";
import { find, write } from "./dom.js";

const TITLES: Partial<Record<Reason, [title: string, advice: string]>> = {
  Unsupported: ["This browser cannot connect", "Open the page in a recent Chrome, Edge or Firefox. Replays play here too."],
  Unreachable: ["The server is lost", "Check that it is still running."],
  Shutdown: ["The server has stopped", "Start it again, and then join."],
  Mismatch: ["This page does not match the server", "Build the page again, with: node web/build.mjs"],
  Full: ["The room is full", ""],
  MatchOver: ["The match is over", ""],
  Crashed: ["The game has crashed", "Load the page again."],
};

function sentence(text: string): string {
  return text.charAt(0).toUpperCase() + text.slice(1) + (/[.!?…]$|^$/.test(text) ? "" : ".");
}

export function showDialog(title: string, text = "", retry = false): void {
  write(find("dialog-title", HTMLElement), title);
  write(find("dialog-text", HTMLElement), text);
  find("retry", HTMLElement).hidden = !retry;
  find("dialog", HTMLElement).hidden = false;
  if (document.pointerLockElement) document.exitPointerLock();
}

export function hideDialog(): void {
  find("dialog", HTMLElement).hidden = true;
}

/** Says what went wrong, under `title` unless it is a farewell with a better one. */
export function explain(error: unknown, title: string, retry = true): void {
  const reason = error instanceof Farewell ? error.reason : undefined;
  const [heading, advice] = (reason && TITLES[reason]) ?? [title, ""];
  const hopeless = reason === "Unsupported" || reason === "Crashed";
  showDialog(heading, `${sentence(messageOf(error))}\n${advice}`, retry && !hopeless);
}
