import { Farewell } from "./farewell.js";
import { WebSocketCarrier } from "./websocket.js";
import { WebTransportCarrier } from "./webtransport.js";

/** One connection to a server: a reliable stream and datagrams. */
export interface Transport {
  write(bytes: Uint8Array): void;
  send(datagram: Uint8Array): void;
  close(keepSeat: boolean): void;
}

export interface Listener {
  opened(): void;
  received(reliable: boolean, bytes: Uint8Array): void;
  closed(why: string): void;
}

/** One way to a server. */
export type Route = (listener: Listener) => Transport;

/** The routes over WebTransport, and those over a WebSocket. There is at least one. */
export function findRoutes(address: string, fingerprints: readonly string[], websocket?: string): [Route[], Route[]] {
  if (address.includes("://")) return [[], [overWebSocket(address)]];
  const fallback = websocket ? [overWebSocket(websocket)] : [];
  if (typeof WebTransport !== "undefined") return [overWebTransport(address, fingerprints), fallback];
  if (websocket) return [[], fallback];
  throw new Farewell(
    "Unsupported",
    isSecureContext
      ? "this browser has no WebTransport"
      : "WebTransport needs a page that is served over HTTPS or from localhost",
  );
}

function overWebSocket(url: string): Route {
  if (!/^wss?:\/\/[^\s/]/.test(url)) {
    throw new Farewell("Setup", "expected a WebSocket's URL, such as wss://example.com:4000");
  }
  return (listener) => new WebSocketCarrier(url, listener);
}

function overWebTransport(address: string, fingerprints: readonly string[]): Route[] {
  if (!/^[^\s/?#@]+:\d+$/.test(address) || !URL.canParse(`https://${address}/`)) {
    throw new Farewell("Setup", "the address must be a host and a port, such as 127.0.0.1:4000");
  }
  const serverCertificateHashes = fingerprints.map((hex) => {
    if (!/^[\da-f]{64}$/i.test(hex)) throw new Farewell("Setup", "a fingerprint must be 64 hex digits");
    const value = Uint8Array.from(hex.match(/../g) ?? [], (byte) => parseInt(byte, 16));
    return { algorithm: "sha-256", value };
  });
  const isPinned = fingerprints.length > 0;
  const usual = { congestionControl: "low-latency", requireUnreliable: true } as const;
  const options = isPinned ? { ...usual, serverCertificateHashes } : usual;
  // Chromium tries `localhost` only as ::1. A pinned certificate needs no name, so both can be dialled.
  const port = /^localhost(:\d+)$/i.exec(address)?.[1];
  const addresses = port && isPinned ? [`127.0.0.1${port}`, `[::1]${port}`] : [address];
  return addresses.map((one) => (listener) => new WebTransportCarrier(`https://${one}/`, options, listener));
}
