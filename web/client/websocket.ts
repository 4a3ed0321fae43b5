import { messageOf } from "./farewell.js";
import type { Listener, Transport } from "./transport.js";

/** The first byte of a message, and the most bytes after it. `websocket/framer.rs` is the other side. */
const STREAM = 0;
const DATAGRAM = 1;
const MOST_PAYLOAD = 16 << 10;
/** The codes with which it closes: the seat is given up, or kept. */
const LEAVING = 1000;
const COMING_BACK = 4000;
/** With this many bytes waiting to go out, a datagram would only grow stale. */
const BACKED_UP = 64 << 10;

/** One WebSocket, which carries the stream and the datagrams where UDP does not get through. */
export class WebSocketCarrier implements Transport {
  #socket: WebSocket | undefined;

  constructor(url: string, listener: Listener) {
    let why = "the WebSocket did not open; the browser's console has the cause";
    try {
      this.#socket = new WebSocket(url);
    } catch (error) {
      queueMicrotask(() => listener.closed(`the WebSocket did not open: ${messageOf(error)}`));
      return;
    }
    this.#socket.binaryType = "arraybuffer";
    this.#socket.onopen = () => {
      why = "the WebSocket's connection was lost";
      listener.opened();
    };
    this.#socket.onmessage = ({ data }) => {
      if (!(data instanceof ArrayBuffer)) return;
      const bytes = new Uint8Array(data);
      listener.received(bytes[0] === STREAM, bytes.subarray(1));
    };
    this.#socket.onclose = ({ reason }) => listener.closed(reason || why);
  }

  #send(kind: number, bytes: Uint8Array): void {
    const message = new Uint8Array(1 + bytes.length).fill(kind);
    message.set(bytes, 1);
    if (this.#socket?.readyState === WebSocket.OPEN) this.#socket.send(message);
  }

  write(bytes: Uint8Array): void {
    for (let at = 0; at < bytes.length; at += MOST_PAYLOAD) this.#send(STREAM, bytes.subarray(at, at + MOST_PAYLOAD));
  }

  send(datagram: Uint8Array): void {
    if ((this.#socket?.bufferedAmount ?? 0) < BACKED_UP) this.#send(DATAGRAM, datagram);
  }

  close(keepSeat: boolean): void {
    this.#socket?.close(keepSeat ? COMING_BACK : LEAVING);
  }
}
