/** Rust's `Reason`, and two that only a browser has. More may be added. */
export type Reason =
  | "Mismatch"
  | "Malformed"
  | "Full"
  | "Overflow"
  | "MatchOver"
  | "Shutdown"
  | "RoomFailed"
  | "Unreachable"
  | "Certificate"
  | "Setup"
  | "Left"
  | "Token"
  | "Replaced"
  | "SeatLost"
  | "Kicked"
  | "Refused"
  /** The browser has no WebTransport, and no WebSocket was given. */
  | "Unsupported"
  /** The game's module panicked. */
  | "Crashed";

/** The end of a connection: a `reason` for code, and a `message` of plain text for a person. */
export class Farewell extends Error {
  override readonly name = "Farewell";
  readonly reason: Reason;

  constructor(reason: Reason, message: string) {
    super(message);
    this.reason = reason;
  }
}

/** The words of anything that was thrown. */
export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}
