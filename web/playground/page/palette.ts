/** The colours that the 3D view and the panels share. The style sheet has the first six too. */

export const ACCENT = "#ff7a3d";
export const GHOST = "#4fd8ff";
export const CAPSULE = "#7dffa8";
export const REWIND = "#ff5fb0";
export const WARNING = "#ffc94d";
export const FAULT = "#ff5a5a";

const OTHERS = ["#4d9dff", "#35d6a4", "#b48cff", "#ffd23f", "#ff6b81", "#3fd0e0", "#a6dc4a", "#e58cf0"];

export function colourOf(player: number | null, own: number | undefined): string {
  return player === own ? ACCENT : (OTHERS[(player ?? 0) % OTHERS.length] ?? ACCENT);
}
