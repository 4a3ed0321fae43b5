import { createSocket, type Socket } from "node:dgram";
import { once } from "node:events";
import { type AddressInfo, connect, createServer, type Socket as Stream } from "node:net";

type Way = "up" | "down";

/** Carries UDP between the browser and a server on loopback, beneath QUIC, and loses some of it. */
export class Relay {
  /** Every n-th packet is lost. */
  loseEvery = Infinity;
  lost = 0;
  /** Whether new connections are cut from their first packet on. */
  offline = false;
  readonly #front = createSocket("udp4");
  /** A socket to the server for each of the browser's ports. */
  readonly #backs = new Map<number, Socket>();
  readonly #cut = { up: new Set<number>(), down: new Set<number>() };
  #count = 0;

  /** Returns the address that stands for `server`. */
  async open(server: string): Promise<string> {
    this.#front.on("message", (packet, { port }) => {
      let back = this.#backs.get(port);
      if (!back) {
        this.#backs.set(port, (back = createSocket("udp4")));
        if (this.offline) this.#cut.up.add(port);
        back.on("message", (answer) => this.#passes(port, "down") && this.#front.send(answer, port, "127.0.0.1"));
      }
      if (this.#passes(port, "up")) back.send(packet, Number(server.split(":")[1]), "127.0.0.1");
    });
    await once(this.#front.bind(0, "127.0.0.1"), "listening");
    return `127.0.0.1:${this.#front.address().port}`;
  }

  #passes(port: number, way: Way): boolean {
    const passes = !this.#cut[way].has(port) && ++this.#count % this.loseEvery !== 0;
    this.lost += Number(!passes);
    return passes;
  }

  /** Loses all that the connections so far send in these directions, as a change of network does. */
  cut(ways: Way[] = ["up", "down"]): void {
    for (const way of ways) for (const port of this.#backs.keys()) this.#cut[way].add(port);
  }

  close(): void {
    for (const socket of [this.#front, ...this.#backs.values()]) socket.close();
  }
}

/** Carries TCP to a server on loopback, and can cut it off. */
export class TcpRelay {
  /** Whether new connections are refused. */
  offline = false;
  readonly #streams: Stream[] = [];
  readonly #front = createServer({ noDelay: true });

  /** Returns the address that stands for `server`. */
  async open(server: string): Promise<string> {
    this.#front.on("connection", (client) => {
      const back = connect({ port: Number(server.split(":")[1]), host: "127.0.0.1", noDelay: true });
      this.#streams.push(client, back);
      for (const stream of [client, back]) stream.on("error", () => stream.destroy());
      if (this.offline) this.cut();
      else client.pipe(back).pipe(client);
    });
    await once(this.#front.listen(0, "127.0.0.1"), "listening");
    return `127.0.0.1:${(this.#front.address() as AddressInfo).port}`;
  }

  cut(): void {
    for (const stream of this.#streams.splice(0)) stream.destroy();
  }

  close(): void {
    this.cut();
    this.#front.close();
  }
}
