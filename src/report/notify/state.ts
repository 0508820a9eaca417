/** What a Notifier remembers, and the bounded form in which it is stored. */
import * as z from 'zod';
import { NOTIFY_EVENTS, type Message } from './message.js';
import { KEY_LENGTH, PRINT_LENGTH, TOPICS, nothingTold, type Told, type Topic } from './news.js';

export const NOTIFIER_STATE_BYTES = 30 * 1024;
const STORED_JOBS = 400;

/** One message that some targets have yet to take. */
export interface Letter {
  readonly message: Message;
  readonly to: Set<string>;
}

export interface Memory {
  /** Grows with every change. Epoch milliseconds. */
  revision: number;
  readonly told: Told;
  /** Topics with more jobs than were stored. At this commit, those that we have no memory of count as told. */
  readonly overflow: Map<Topic, string | null>;
  outbox: Letter[];
}

const storedMessage = z.looseObject({
  id: z.string(),
  event: z.enum(NOTIFY_EVENTS),
  name: z.string(),
  time: z.iso.datetime(),
  title: z.string(),
  url: z.string().nullable(),
  jobs: z.array(z.looseObject({ file: z.string(), summary: z.string() })),
});

const storedState = z.object({
  format: z.literal(1),
  revision: z.number(),
  /** `told` is keys and fingerprints of fixed lengths, end to end. */
  topics: z.array(z.object({ topic: z.enum(TOPICS), told: z.string(), overflowAt: z.string().nullable().optional() })),
  outbox: z.array(z.object({ message: storedMessage, to: z.array(z.string()) })),
});

/** Plain JSON of at most `NOTIFIER_STATE_BYTES`, with no URL or secret of a target in it. Store it as it is. */
export type NotifierState = z.infer<typeof storedState>;

export function emptyMemory(): Memory {
  return { revision: 0, told: nothingTold(), overflow: new Map(), outbox: [] };
}

export function packMemory({ revision, told, overflow, outbox }: Memory, commit: string | null): NotifierState {
  const topics = TOPICS.map((topic) => ({
    topic,
    told: [...told[topic]].slice(0, STORED_JOBS).flat().join(''),
    overflowAt: told[topic].size > STORED_JOBS ? commit : overflow.get(topic),
  }));
  const letters = outbox.map(({ message, to }) => ({
    message: { ...message, jobs: message.jobs.map((job) => ({ ...job })) },
    to: [...to],
  }));
  const state = { format: 1 as const, revision, topics, outbox: letters };
  const tooLarge = (): boolean => Buffer.byteLength(JSON.stringify(state)) > NOTIFIER_STATE_BYTES;
  // A message without its list of jobs still has its title and its link.
  for (const { message } of letters) if (tooLarge()) message.jobs = [];
  while (letters.length > 0 && tooLarge()) letters.shift();
  return state;
}

/** Null if it is damaged, or of a later format. */
export function unpackMemory(stored: unknown): Memory | null {
  const { data } = storedState.safeParse(stored);
  if (!data) return null;
  const memory = { ...emptyMemory(), revision: data.revision };
  for (const { topic, told, overflowAt } of data.topics) {
    for (let at = 0; at < told.length; at += KEY_LENGTH + PRINT_LENGTH) {
      memory.told[topic].set(
        told.slice(at, at + KEY_LENGTH),
        told.slice(at + KEY_LENGTH, at + KEY_LENGTH + PRINT_LENGTH),
      );
    }
    if (overflowAt !== undefined) memory.overflow.set(topic, overflowAt);
  }
  memory.outbox = data.outbox.map(({ message, to }) => ({ message: message as unknown as Message, to: new Set(to) }));
  return memory;
}
