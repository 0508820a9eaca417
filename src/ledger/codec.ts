import type { Unreadable } from '../model/record.js';
import type { Variable } from '../nomad/variables.js';

/** One kind of document in the ledger. */
export interface Codec<T> {
  /** The format that this version writes. A change that older versions would misread takes a new number. */
  readonly format: number;
  /** For messages: "ledger record". */
  readonly noun: string;
  /** What to do about a damaged one, as a sentence. */
  readonly repair: string;
  /** Throws if `data` is not a `T`. */
  parse(data: unknown): T;
}

export interface Damage extends Unreadable {
  /** Written by a newer Drover, and so never overwritten. */
  readonly newer: boolean;
}

export function encode<T>({ format }: Codec<T>, value: T): Variable['Items'] {
  return { format: String(format), json: JSON.stringify(value) };
}

export function decode<T>(codec: Codec<T>, { Path, Items }: Variable): T | Damage {
  const format = Number(Items['format']);
  if (format > codec.format) {
    const why = `the ${codec.noun} ${Path} has format ${format}, and this Drover knows up to ${codec.format}`;
    return { unreadable: `${why}. Upgrade Drover.`, newer: true };
  }
  try {
    if (format === codec.format) return codec.parse(JSON.parse(Items['json'] ?? ''));
  } catch {
    // Reported below. The parser's own message could quote the contents.
  }
  return { unreadable: `the ${codec.noun} ${Path} is damaged. ${codec.repair}`, newer: false };
}
