/** What tasks print. The allocation's node answers these calls, so each is tried once: a dead node stays dead. */
import { StringDecoder } from 'node:string_decoder';
import type { JobKey } from '../model/identity.js';
import type { Call, NomadClient } from './client.js';
import { errorFromNetwork, errorFromReply, isNomadError, NomadError } from './errors.js';

export const STREAMS = ['stdout', 'stderr'] as const;

export type Stream = (typeof STREAMS)[number];

export interface LogAddress extends Pick<JobKey, 'region' | 'namespace'> {
  readonly allocation: string;
  readonly task: string;
  readonly stream: Stream;
}

/** Nomad sends a heartbeat at least this often. */
const HEARTBEAT = 10_000;
/** A frame holds 64 KiB, in base64. */
const LARGEST_FRAME = 1024 * 1024;
/** Frames are flat objects, with nothing between them. */
const FRAME = /^\s*\{(?:[^"}]|"[^"\\]*(?:\\.[^"\\]*)*")*\}/;

function logCall({ region, namespace, allocation, task, stream }: LogAddress, query: Call['query']): Call {
  return {
    path: `/v1/client/fs/logs/${allocation}`,
    region,
    namespace,
    query: { task, type: stream, ...query },
    doing: 'read logs',
    needs: 'read-logs',
    retryFor: 0,
  };
}

/** The last `bytes` of a log. If it `isCut`, the text may start in the middle of a line. */
export async function readLogEnd(
  nomad: NomadClient,
  address: LogAddress,
  bytes: number,
  signal: AbortSignal,
): Promise<{ text: string; isCut: boolean }> {
  const { text } = await nomad.send({ ...logCall(address, { origin: 'end', offset: bytes, plain: true }), signal });
  return { text, isCut: Buffer.byteLength(text) >= bytes };
}

/** A log as it grows, from its start or from `fromEnd` bytes before its end. An empty text is a heartbeat. */
export async function* streamLog(
  nomad: NomadClient,
  address: LogAddress,
  fromEnd: number | null,
  signal: AbortSignal,
): AsyncGenerator<string> {
  const call = logCall(address, { follow: true, origin: fromEnd === null ? 'start' : 'end', offset: fromEnd ?? 0 });
  const { status, body } = await nomad.openStream(call, HEARTBEAT + nomad.timeoutOf(address.region), signal);
  const decoder = new StringDecoder();
  let pending = '';
  try {
    for await (const chunk of body as AsyncIterable<Buffer>) {
      pending += chunk.toString();
      for (let frame; status === 200 && (frame = FRAME.exec(pending)?.[0]); pending = pending.slice(frame.length)) {
        const { Data } = JSON.parse(frame) as { Data?: string | null };
        yield decoder.write(Buffer.from(Data ?? '', 'base64'));
      }
      if (pending.length > LARGEST_FRAME) throw new NomadError('misconfigured', 'that is not a log', 'not a log');
    }
  } catch (error) {
    throw isNomadError(error) ? error : errorFromNetwork(error, nomad.addressOf(address.region), null);
  } finally {
    body.on('error', () => undefined).destroy();
  }
  if (status !== 200) throw errorFromReply(status, pending, call);
}
