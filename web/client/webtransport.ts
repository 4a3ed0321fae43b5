import { messageOf } from "./farewell.js";
import type { Listener, Transport } from "./transport.js";

/** The codes with which a session closes: the seat is given up, or kept. */
const LEAVING = 0;
const COMING_BACK = 1;
/** The most datagrams that wait to go out. Each repeats the inputs of those before it. */
const MOST_QUEUED = 8;
const NO_ANSWER = "no server answered with an accepted certificate. The browser says:";

function ignore(): void {
  // Whatever breaks a connection also ends the read of its stream, which reports it.
}

/** One WebTransport session: a reliable stream and datagrams. */
export class WebTransportCarrier implements Transport {
  #transport: WebTransport | undefined;
  #stream: WritableStreamDefaultWriter<Uint8Array> | undefined;
  #datagrams: WritableStreamDefaultWriter<Uint8Array> | undefined;

  constructor(url: string, options: WebTransportOptions, listener: Listener) {
    this.#run(url, options, listener).then(
      () => listener.closed("the server closed the connection"),
      (error: unknown) => listener.closed(this.#stream ? messageOf(error) : `${NO_ANSWER} ${messageOf(error)}`),
    );
  }

  async #run(url: string, options: WebTransportOptions, listener: Listener): Promise<void> {
    const transport = (this.#transport = new WebTransport(url, options));
    transport.closed.catch(ignore);
    await transport.ready;
    const stream = await transport.createBidirectionalStream();
    // The standard has replaced `writable` with `createWritable`, and browsers have one or both.
    const datagrams: WebTransportDatagramDuplexStream & { createWritable?: () => WritableStream } =
      transport.datagrams;
    datagrams.outgoingHighWaterMark = MOST_QUEUED;
    datagrams.incomingHighWaterMark = 256;
    this.#datagrams = (datagrams.createWritable?.() ?? datagrams.writable).getWriter();
    this.#stream = stream.writable.getWriter();
    listener.opened();

    const read = async (source: ReadableStream, reliable: boolean) => {
      const reader = (source as ReadableStream<Uint8Array>).getReader();
      for (let next; !(next = await reader.read()).done; ) listener.received(reliable, next.value);
    };
    read(datagrams.readable, false).catch(ignore);
    await read(stream.readable, true);
  }

  write(bytes: Uint8Array): void {
    this.#stream?.write(bytes).catch(ignore);
  }

  send(datagram: Uint8Array): void {
    if ((this.#datagrams?.desiredSize ?? 0) > 0) this.#datagrams?.write(datagram).catch(ignore);
  }

  close(keepSeat: boolean): void {
    try {
      this.#transport?.close({ closeCode: keepSeat ? COMING_BACK : LEAVING });
    } catch {
      // Some browsers throw if it has not connected yet.
    }
  }
}
