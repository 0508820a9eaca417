/** What the ledger's documents share. Each is checked as it is read, and fields that a later version adds are kept. */
import * as z from 'zod/mini';
import { type Outcome, OUTCOMES } from '../../model/outcome.js';
import type { Redacted } from '../../model/secrets.js';

export const text = z.string();
export const number = z.number();
export const flag = z.boolean();
export const texts = z.array(text);
/** They were masked before they were stored. */
export const masked = z.custom<Redacted>((value) => typeof value === 'string');
export const reasons = z.array(masked);
export const maybeText = z.nullable(text);
export const maybeNumber = z.nullable(number);

export const outcome = z.enum(Object.keys(OUTCOMES) as Outcome[]);
export const source = z.looseObject({
  root: maybeText,
  origin: maybeText,
  path: text,
  folder: z.optional(text),
  preview: z.optional(text),
});
export const happening = z.looseObject({
  at: number,
  event: text,
  summary: text,
  commit: maybeText,
  version: maybeNumber,
  by: maybeText,
  reason: maybeText,
});
