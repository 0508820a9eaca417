import type { Socket } from 'node:net';

const BROKEN = 'HTTP/0.0';

/**
 * Nomad 1.11.2 and 1.10.8 begin the event stream's reply with `HTTP/0.0`, which no strict parser takes. This corrects
 * the first reply on a connection. The rest of that reply is sound.
 */
export function mendStatusLine(socket: Socket): void {
  socket.once('readable', () => {
    const start = socket.read(BROKEN.length) as Buffer | null;
    if (start) socket.unshift(start.toString('latin1') === BROKEN ? Buffer.from('HTTP/1.1') : start);
  });
}
