/** What crosses between a page and its game's module. */

/** A game's types. The build writes `Input` and `State`; the others are as serde writes them. */
export interface GameTypes {
  Input: object;
  State: { kind: string; state: unknown };
  Setup?: unknown;
  Event?: unknown;
  Effect?: unknown;
  /** The type of each shared value, by the name of its Rust type. */
  Shared?: object;
}

/** What a shared value belongs to. */
export type Owner = "room" | { player: number } | { entity: number };

/** A value of which any field may be left out, at any depth. */
export type Sparse<T> = T extends object ? { [Key in keyof T]?: Sparse<T[Key]> } : T;

export type Point = [x: number, y: number, z: number];

/** One thing in the world. `teleports` counts its jumps, and wraps. */
export type Entity<G extends GameTypes> = {
  id: number;
  player: number | null;
  teleports: number;
} & G["State"];

/** The entities that the player predicts, exactly as they were after a tick. */
export interface Moment<G extends GameTypes> {
  tick: number;
  entities: Entity<G>[];
}

/** Damage to do to this client's datagrams, each way, for testing. What is left out does none. */
export interface Link {
  rttMs?: number;
  jitterMs?: number;
  lossPercent?: number;
  /** The mean length of a run of lost datagrams. */
  burst?: number;
  duplicatePercent?: number;
  /** Bytes a second. */
  capacity?: number | null;
}

/** The techniques that hide delay. What is left out is on. */
export interface Techniques {
  prediction?: boolean;
  reconciliation?: boolean;
  smoothing?: boolean;
  interpolation?: boolean;
  lagCompensation?: boolean;
}

export interface ConnectOptions {
  /** The server's host and UDP port, such as `127.0.0.1:4000`. A WebSocket's URL here is used without trying UDP. */
  address: string;
  /** The URL of the server's WebSocket, to fall back on when there is no WebTransport or no answer over UDP. */
  websocket?: string;
  /** The SHA-256, in hex, of each self-signed certificate to accept. Leave it out for one from a CA. */
  fingerprints?: readonly string[];
  /** The default is `main`. */
  room?: string;
  /** The default is `player`. */
  name?: string;
  spectator?: boolean;
  /** A join token from the game's backend. */
  token?: string;
  link?: Link;
  /** Decides the link's luck. */
  seed?: number;
  techniques?: Techniques;
  /** These five are the namesakes in Rust's `ClientSettings`, with the same defaults. */
  latePercent?: number;
  starvedPercent?: number;
  inputDelay?: number;
  smoothingMs?: number;
  holdEvents?: boolean;
  /** Called while the level is downloaded, with the share that has come, from 0 to 1. */
  onProgress?: (share: number) => void;
  /** Gives up joining, or leaves. */
  signal?: AbortSignal;
}

/** While `joining` it has no clock yet. While `reconnecting` it is asking for its seat back. */
export type Phase = "joining" | "playing" | "reconnecting" | "ended";

export type Cause = "lateInput" | "outside" | "desync";

/** Something that has happened: Rust's `Notice`. More types may be added. */
export type Notice<G extends GameTypes> =
  | { type: "event"; tick: number; event: G["Event"] }
  /** `age` is the ticks by which it is late, as when only a replay found it. */
  | { type: "effect"; id: number; entity: number; effect: G["Effect"]; age: number }
  | { type: "cancelled"; id: number }
  | { type: "shared"; name: string; owner: Owner }
  | { type: "mapChanged" }
  | { type: "shot"; tick: number; from: Point; to: Point; victim: number | null }
  | {
      type: "corrected";
      tick: number;
      cause: Cause;
      /** The furthest that an entity was out of place, in metres. */
      distance: number;
      replayed: number;
      /** With the cause `outside`: whose input was guessed wrong, if that is what it was. */
      wrongGuess: { player: number; tick: number } | null;
      /** The fields that differed, and the bytes of a file for `Desync::reproduce`. */
      desync: { fields: string[]; file: number[] } | null;
    };

/** The buffers as they are now, and totals since the client joined. */
export interface Stats {
  roundTripMs: number;
  inputBufferMs: number;
  viewBufferMs: number;
  seconds: number;
  /** Ticks that the server has run for the player, and those that it ran with a stand-in input. */
  ticks: number;
  lateTicks: number;
  /** Frames, and those with no snapshot ahead of them. */
  frames: number;
  starvedFrames: number;
  snapshots: number;
  bytesReceived: number;
  packetsSent: number;
  bytesSent: number;
  /** Times that it got its seat back over a new connection. */
  resumes: number;
  /** What it plays over now. WebTransport is QUIC. */
  carrier: "quic" | "websocket";
  corrections: Record<Cause, number>;
}
