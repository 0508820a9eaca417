/** How one replica asks the others to act: it touches a variable beside the one that they all watch. */
import { randomUUID } from 'node:crypto';
import type { Owner } from '../decide/ownership.js';
import type { Codec } from '../ledger/codec.js';
import type { Ledger } from '../ledger/ledger.js';
import { CONTROL_PATH, segment } from '../ledger/paths.js';

/** `sync` asks for a pass that trusts no cache. */
export const PROMPTS = ['fetch', 'sync'] as const;
export type Prompt = (typeof PROMPTS)[number];

/** A write of what is there already would wake nobody. */
const NONCE: Codec<string> = { noun: 'prompt', repair: 'The next one replaces it.', parse: String };

/** Operators that agree on this are replicas of each other. Any others leave each other alone. */
export function postOf({ name, source }: Owner): string {
  return segment(name ?? 'default', name, source.path, source.origin ?? source.root);
}

export function promptPath(post: string, prompt: Prompt): string {
  return `${CONTROL_PATH}/${prompt}/${post}`;
}

export function sendPrompt(ledger: Ledger, post: string, prompt: Prompt): Promise<void> {
  return ledger.store.update(promptPath(post, prompt), NONCE, () => randomUUID());
}
