import { randomInt } from 'node:crypto';
import { createServer, type Server } from 'node:net';

// Below Nomad's dynamic ports (20000 up) and the kernel's ephemeral ones, so that neither takes a port we picked.
const FIRST = 10_000;
const PAIRS = 5_000;

function listen(port: number): Promise<Server | undefined> {
  return new Promise((resolve) => {
    const server = createServer((socket) => socket.destroy());
    server.once('error', () => resolve(undefined));
    server.listen(port, '127.0.0.1', () => resolve(server));
  });
}

/**
 * A loopback port that nothing listens on, and that no other test process is given while this one lives.
 * The claim on an even port is a socket on the odd one above it: atomic, and released however the process ends.
 */
export async function freePort(): Promise<number> {
  for (let attempt = 0; attempt < 1000; attempt++) {
    const port = FIRST + 2 * randomInt(PAIRS);
    const claim = await listen(port + 1);
    if (!claim) continue;
    const probe = await listen(port);
    if (probe) {
      await new Promise((resolve) => probe.close(resolve));
      claim.unref();
      return port;
    }
    claim.close();
  }
  throw new Error(`No free port between ${FIRST} and ${FIRST + 2 * PAIRS}`);
}

/** The URL of a port of our own where connections are refused. */
export async function deadAddress(): Promise<string> {
  return `http://127.0.0.1:${await freePort()}`;
}
