import { type Call, Refusal } from './context.js';

/** Enough for any form or action. */
export const MAX_FORM_BYTES = 16 * 1024;

/** The request's body. Reading stops at `limit`. `onChunk` hears the size of each piece, and may throw to stop too. */
export async function readBody(c: Call, limit: number, onChunk?: (bytes: number) => void): Promise<Buffer> {
  const chunks: Buffer[] = [];
  let size = 0;
  const tooLarge = (): Refusal => new Refusal(413, `The body is larger than ${limit} bytes.`);
  try {
    if (Number(c.req.header('content-length')) > limit) throw tooLarge();
    for await (const chunk of c.env.incoming.iterator({ destroyOnReturn: false }) as AsyncIterable<Buffer>) {
      size += chunk.length;
      if (size > limit) throw tooLarge();
      onChunk?.(chunk.length);
      chunks.push(chunk);
    }
  } catch (error) {
    c.header('Connection', 'close');
    throw error instanceof Refusal ? error : new Refusal(400, 'The body was cut short. Send it again.');
  }
  return Buffer.concat(chunks);
}
