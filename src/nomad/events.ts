import { createInterface, type Interface } from 'node:readline';
import type { Readable } from 'node:stream';
import { text } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import { backoff } from '../model/backoff.js';
import type { JobKey } from '../model/identity.js';
import type { LiveJob } from '../model/job.js';
import type { Evaluation } from '../model/live.js';
import type { NomadClient } from './client.js';
import { errorFromReply, NomadError } from './errors.js';

const TOPICS = ['Job', 'Deployment', 'Evaluation', 'Allocation'] as const;
/** Nomad sends a heartbeat every 10 to 30 s, by version, and nothing at all once the token has expired. */
const SILENCE = 45_000;
/** An index in the future gives only the latest event, where none would replay Nomad's whole buffer. */
const LATEST = Number.MAX_SAFE_INTEGER;
/** A replay has no end mark. It comes at once, so this much quiet is taken for its end. */
const REPLAY = 1000;
const LONGEST_REPLAY = 5000;

/** Something happened to a job. It is a reason to read, never a fact to act on. */
export interface JobEvent {
  readonly key: JobKey;
  readonly topic: (typeof TOPICS)[number];
  readonly index: number;
}

export interface StreamListener {
  /** Each try waits for this. It must not reject. */
  connecting?(): Promise<void>;
  event(event: JobEvent): void;
  /** The stream came up or went down. Either way, events may have been missed. */
  changed(region: string, connected: boolean): void;
  /** A try ended before the stream came up. The error is of the kind `forbidden` only if Nomad refused the token. */
  failed?(region: string, error: unknown): void;
}

interface WireEvent {
  readonly Topic: JobEvent['topic'];
  readonly Type: string;
  readonly Index: number;
  readonly Namespace: string;
  readonly Key: string;
  readonly Payload?: Readonly<Record<string, { readonly JobID?: string; readonly Namespace?: string } | undefined>>;
}

/** Only the payloads of the job in question are kept. */
type Remembered = Pick<WireEvent, 'Index'> & { readonly evaluation?: Evaluation; readonly job?: LiveJob };

/** What a server's last events say of one job. They outlast Nomad's collection. */
export interface RememberedEvents {
  /** The index that they reach back to. */
  readonly since: number;
  /** Of the job's last event, or 0. */
  readonly lastChange: number;
  readonly evaluations: readonly Evaluation[];
  /** The job as each event shows it, oldest first. */
  readonly jobs: readonly LiveJob[];
}

/** As the server that would send the events has them. */
export async function listNamespaces(nomad: NomadClient, region: string, signal: AbortSignal): Promise<string[]> {
  const call = {
    path: '/v1/namespaces',
    region,
    query: { stale: true },
    doing: 'list namespaces',
    retryFor: 0,
    signal,
  };
  return (await nomad.json<{ Name: string }[]>(call)).map(({ Name }) => Name);
}

/** Follows a region's event stream until `signal` aborts, reconnecting when it ends, is refused or falls silent. */
export async function streamEvents(
  nomad: NomadClient,
  region: string,
  listener: StreamListener,
  signal: AbortSignal,
): Promise<void> {
  for (let failures = 0; !signal.aborted; failures++) {
    await listener.connecting?.();
    const started = performance.now();
    await readStream(nomad, region, listener, signal).catch((error: unknown) => {
      if (!signal.aborted) listener.failed?.(region, error);
    });
    if (performance.now() - started > SILENCE) failures = 0;
    await sleep(backoff(failures, 250, 30_000, Math.random()), undefined, { signal }).catch(() => undefined);
  }
}

async function readStream(
  nomad: NomadClient,
  region: string,
  listener: StreamListener,
  signal: AbortSignal,
): Promise<void> {
  const query = { topic: TOPICS, index: LATEST };
  const call = { path: '/v1/event/stream', region, namespace: '*', query, doing: 'follow events', needs: 'read-job' };
  const { status, body } = await nomad.openStream(call, SILENCE, signal);
  // A refused stream can be a 200 with an empty body, so only a line of JSON shows that it works.
  let connected = false;
  try {
    if (status !== 200) throw errorFromReply(status, await text(body), call);
    for await (const line of linesOf(body)) {
      const { Events } = JSON.parse(line) as { Events?: WireEvent[] };
      if (!connected) listener.changed(region, (connected = true));
      for (const { Topic, Namespace, Key, Payload, Index: index } of Events ?? []) {
        const subject = Payload?.[Topic];
        const id = Topic === 'Job' ? Key : subject?.JobID;
        if (id)
          listener.event({ key: { region, namespace: subject?.Namespace ?? Namespace, id }, topic: Topic, index });
      }
    }
    if (!connected) throw new NomadError('forbidden', 'Nomad closed the event stream at once', 'an empty stream');
  } catch (error) {
    if (!connected) throw error;
  } finally {
    body.destroy();
    if (connected) listener.changed(region, false);
  }
}

/**
 * True only if the events that a server still remembers (100 by default) reach back to `index`, and none since then
 * registered the job.
 */
export async function provesNoRegisterAfter(nomad: NomadClient, key: JobKey, index: number): Promise<boolean> {
  const { since, lastChange } = await rememberedEvents(nomad, key);
  return since <= index && lastChange <= index;
}

export async function rememberedEvents(nomad: NomadClient, key: JobKey): Promise<RememberedEvents> {
  // Every namespace has more events to reach back with, but a token may be refused them.
  const events = (await replay(nomad, key, '*')) ?? (await replay(nomad, key, key.namespace)) ?? [];
  return {
    since: events[0]?.Index ?? Infinity,
    lastChange: events.findLast(({ job }) => job)?.Index ?? 0,
    evaluations: events.flatMap(({ evaluation }) => evaluation ?? []),
    jobs: events.flatMap(({ job }) => job ?? []),
  };
}

/** The events that the server remembers; null if the stream is refused, or ends before they have all come. */
async function replay(nomad: NomadClient, key: JobKey, namespace: string): Promise<Remembered[] | null> {
  const call = {
    path: '/v1/event/stream',
    region: key.region,
    namespace,
    query: { topic: TOPICS, index: 1 },
    doing: 'replay events',
  };
  const { status, body } = await nomad.openStream(call, SILENCE, AbortSignal.timeout(SILENCE));
  const lines = linesOf(body);
  const events: Remembered[] = [];
  const started = performance.now();
  let isWhole = false;
  const end = (): void => {
    isWhole = true;
    lines.close();
  };
  const quiet = setTimeout(end, REPLAY);
  try {
    if (status !== 200) return null;
    for await (const line of lines) {
      const { Events = [] } = JSON.parse(line) as { Events?: WireEvent[] };
      events.push(...Events.map((event) => cutDown(event, key)));
      // A busy cluster is never quiet, and by now its events are new ones.
      if (performance.now() - started > LONGEST_REPLAY) end();
      else quiet.refresh();
    }
    return isWhole && events.length > 0 ? events : null;
  } catch {
    return null;
  } finally {
    clearTimeout(quiet);
    body.destroy();
  }
}

/** Destroying a body is an error on it, which readline passes on even when nobody is reading any more. */
function linesOf(body: Readable): Interface {
  body.on('error', () => undefined);
  return createInterface({ input: body }).on('error', () => undefined);
}

function cutDown({ Index, Topic, Key, Namespace, Payload }: WireEvent, key: JobKey): Remembered {
  const subject = Payload?.[Topic];
  if ((subject?.Namespace ?? Namespace) !== key.namespace) return { Index };
  if (Topic === 'Job' && Key === key.id) return { Index, job: subject as LiveJob };
  return Topic === 'Evaluation' && subject?.JobID === key.id ? { Index, evaluation: subject as Evaluation } : { Index };
}
