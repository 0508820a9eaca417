import type { Change, DriftEntry, DriftReport, PlanEntry, PlanReport } from '../../src/model/report.ts';

const COMMIT = '9f2c41d7be0a53e86c1d4f7a2b9e05c3d8a61f44';
const NO_EFFECT = { create: 0, restart: 0, atATime: 0, inPlace: 0, canary: 0, stop: 0 };

export const edit = (path: string, old: string | null, next: string | null): Change => ({
  path,
  kind: old === null ? 'added' : next === null ? 'removed' : 'edited',
  old,
  new: next,
});

const entry = (id: string) => ({ region: 'eu', namespace: 'shop', id, file: `jobs/${id}.nomad.hcl`, summary: 'fine' });

export function planned(id: string, fields: Partial<PlanEntry> = {}, effect = {}): PlanEntry {
  const nothing = { action: 'none', outcome: null, changes: [], unplaceable: [], warnings: [] } as const;
  return { ...entry(id), ...nothing, effect: { ...NO_EFFECT, ...effect }, ...fields };
}

export function drifted(id: string, fields: Partial<DriftEntry> = {}): DriftEntry {
  return { ...entry(id), drift: 'in-sync', moved: null, since: null, health: 'healthy', changes: [], ...fields };
}

export function planOf(jobs: PlanEntry[], fields: Partial<PlanReport> = {}): PlanReport {
  return { schema: 1, commit: COMMIT, name: 'prod', jobs, passedOver: [], warnings: [], ...fields };
}

export function driftOf(jobs: DriftEntry[], fields: Partial<DriftReport> = {}): DriftReport {
  const generatedAt = '2026-03-01T14:05:00.000Z';
  return { schema: 1, commit: COMMIT, name: 'prod', generatedAt, jobs, unmanaged: [], warnings: [], ...fields };
}
