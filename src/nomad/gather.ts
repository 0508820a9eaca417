import type { Dispatcher } from 'undici';
import { formatDuration } from '../model/duration.js';

export interface Gathered {
  readonly status: number;
  readonly headers: Readonly<Record<string, string | string[] | undefined>>;
  readonly bytes: Buffer;
}

/**
 * One request, and its whole reply within `limit` milliseconds. undici's own `request` would make a stream and need an
 * AbortController for each, which is a large part of a pass that makes thousands of small calls.
 */
export function gather(
  dispatcher: Dispatcher,
  options: Dispatcher.DispatchOptions,
  limit: number,
  signal: AbortSignal | undefined,
): Promise<Gathered> {
  return new Promise((resolve, reject) => {
    const chunks: Buffer[] = [];
    let head: Omit<Gathered, 'bytes'> = { status: 0, headers: {} };
    let sending: Dispatcher.DispatchController | undefined;
    let givenUp: Error | undefined;
    const finish = (): void => {
      clearTimeout(deadline);
      signal?.removeEventListener('abort', abort);
    };
    const fail = (error: Error): void => {
      finish();
      reject(error);
    };
    const giveUp = (reason: Error): void => {
      fail((givenUp = reason));
      sending?.abort(reason);
    };
    const abort = (): void => giveUp(new Error('aborted'));
    const deadline = setTimeout(() => giveUp(new Error(`no answer within ${formatDuration(limit)}`)), limit);
    signal?.addEventListener('abort', abort);
    dispatcher.dispatch(options, {
      // One that was given up while it waited for a connection must not be sent after all.
      onRequestStart: (controller) => (givenUp ? controller.abort(givenUp) : void (sending = controller)),
      onResponseStart: (_, status, headers) => void (head = { status, headers }),
      onResponseData: (_, chunk) => void chunks.push(chunk),
      onResponseEnd: () => {
        finish();
        resolve({ status: head.status, headers: head.headers, bytes: Buffer.concat(chunks) });
      },
      onResponseError: (_, error) => fail(error),
    });
  });
}
