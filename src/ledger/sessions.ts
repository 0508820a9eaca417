/** What the replicas of an operator share about the dashboard's sessions. It holds nobody's token. */
import { randomBytes } from 'node:crypto';
import * as z from 'zod';
import { DroverError } from '../model/errors.js';
import { isUnreadable } from '../model/record.js';
import type { Codec } from './codec.js';
import { type Ledger, readable } from './ledger.js';
import { ROOT } from './paths.js';

const PATH = `${ROOT}sessions`;
/** A variable holds 64 KiB. */
const MOST_ENDED = 1500;

const SHAPE = z.object({
  /** It seals the cookies that carry people's tokens. */
  key: z.base64url().length(43),
  /** Sessions that began before this are over. */
  since: z.number(),
  /** Those that were signed out, each with when it would have expired. */
  ended: z.record(z.string(), z.number()),
});

export type Sessions = z.infer<typeof SHAPE>;

const SESSIONS: Codec<Sessions> = {
  format: 1,
  noun: 'record of sessions',
  repair: 'The next sign-in replaces it.',
  parse: (data) => SHAPE.parse(data),
};

export function newSessions(since = 0): Sessions {
  return { key: randomBytes(32).toString('base64url'), since, ended: {} };
}

export async function readSessions({ store }: Ledger): Promise<Sessions | null> {
  const stored = await store.read(PATH, SESSIONS);
  if (isUnreadable(stored.value) && stored.value.newer) throw new DroverError(stored.value.unreadable);
  return readable(stored);
}

export async function updateSessions({ store }: Ledger, change: (now: Sessions) => Sessions): Promise<Sessions> {
  let result = newSessions();
  await store.read(PATH, SESSIONS);
  await store.update(PATH, SESSIONS, (stored) => (result = change(stored ?? result)));
  return result;
}

/** With no room left for one more, every session ends. */
export function withEnded(sessions: Sessions, { id, until }: { id: string; until: number }, now: number): Sessions {
  const live = Object.entries(sessions.ended).filter(([, at]) => at > now);
  return live.length < MOST_ENDED
    ? { ...sessions, ended: { ...Object.fromEntries(live), [id]: until } }
    : newSessions(now);
}
