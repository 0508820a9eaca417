/** Thousands of records have the same source, commit and reads. Each such part is held in memory once. */
import type { JobRecord } from '../../model/record.js';

/** A record's own parts come here too, so it starts afresh when it is full. */
const MOST_PARTS = 2000;

const parts = new Map<string, unknown>();

function shared<T>(part: T): T {
  const name = JSON.stringify(part);
  if (parts.has(name)) return parts.get(name) as T;
  if (parts.size >= MOST_PARTS) parts.clear();
  parts.set(name, part);
  return part;
}

function share<T extends object>(holder: T, ...names: (keyof T)[]): void {
  for (const name of names) if (holder[name]) holder[name] = shared(holder[name]);
}

/** Changes `record` in place, so it is for one that was just parsed. */
export function withSharedParts(record: JobRecord): JobRecord {
  share(record, 'source', 'commit', 'defaults');
  share(record.inputs, 'reads', 'outside');
  share(record.rollout, 'verdict', 'diverges');
  for (const entry of record.history) share(entry, 'commit', 'summary');
  return record;
}
