/** A job's checks as the API gives them. docs/api.md is their contract. */
import { isoTime } from '../model/duration.js';
import { type AnyRecord, isResourceRecord } from '../model/resource.js';
import type { Reading, SmokeState } from '../model/verification.js';

export interface QueryView {
  readonly name: string;
  readonly min: number | null;
  readonly max: number | null;
  readonly readings: readonly { readonly at: string | null; readonly value: Reading[1]; readonly state: Reading[2] }[];
  readonly note: string | null;
}

export type SmokeView = Pick<SmokeState, 'name' | 'child' | 'result' | 'note'>;

export type CheckView = QueryView | SmokeView;

/** Those of its latest rollout. */
export function checkViews(record: AnyRecord | null): CheckView[] {
  const { queries = [], smokes = [] } = (record && !isResourceRecord(record) && record.rollout.verification) || {};
  return [
    ...queries.map(({ name, min, max, readings, note }) => ({
      name,
      min,
      max,
      readings: readings.map(([at, value, state]) => ({ at: isoTime(at), value, state })),
      note,
    })),
    ...smokes.map(({ name, child, result, note }) => ({ name, child, result, note })),
  ];
}
