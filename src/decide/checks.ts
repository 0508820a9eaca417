/** Compares the checks that a group declares with what Nomad and Consul report. A check that is not seen has not passed. */
import { type CheckProvider, type DeclaredCheck, declaredChecks, type TaskGroup } from '../model/job.js';
import type { Allocation, CheckReport, CheckResult } from '../model/live.js';
import { nanosToMs } from '../model/duration.js';

/** Worst first. A check that is known to fail settles the matter, even if another cannot be read. */
const STATES = ['failing', 'unreadable', 'pending', 'passing'] as const;

export type CheckState = (typeof STATES)[number];

interface CheckOutcome {
  readonly state: CheckState;
  readonly reasons: readonly string[];
}

/** How one allocation's counted checks stand, taken together. */
export interface CheckReading extends CheckOutcome {
  readonly allocation: Allocation;
}

/** The latest reading of each allocation by id, and since when it has been in that state. */
export type CheckHistory = ReadonlyMap<string, CheckOutcome & { readonly since: number; readonly version: number }>;

const PROVIDERS: Record<CheckProvider, string> = { nomad: 'Nomad', consul: 'Consul' };

/** `reports` has one from each provider whose checks count. */
export function readingOf(
  allocation: Allocation,
  group: TaskGroup,
  reports: readonly (readonly [CheckProvider, CheckReport])[],
): CheckReading {
  const findings = reports.flatMap(([provider, report]) => {
    // Nomad marks its readiness checks itself, and they are not in its report.
    const declared = declaredChecks(group).filter(
      (check) => check.provider === provider && !(provider === 'nomad' && check.onUpdate === 'ignore'),
    );
    return findingsIn(report, declared);
  });
  const state = STATES.find((one) => findings.some((finding) => finding.state === one)) ?? 'passing';
  const reasons = findings.filter((one) => one.state === state).flatMap((one) => one.reasons);
  return { allocation, state, reasons: reasons.map((reason) => `group "${group.Name}"${reason}`) };
}

function findingsIn(report: CheckReport, declared: readonly DeclaredCheck[]): CheckOutcome[] {
  if ('unreadable' in report) return [{ state: 'unreadable', reasons: [`: ${report.unreadable}`] }];
  const missing = declared.filter((check) => {
    const namesakes = declared.filter(({ service, name }) => service === check.service && name === check.name);
    const seen = report.results.filter((result) => isResultOf(result, check));
    return check.onUpdate !== 'ignore' && seen.length < namesakes.length;
  });
  return [
    ...missing.map(({ name, provider }) =>
      about(name, 'unreadable', `${PROVIDERS[provider]} does not show it. ${report.ifMissing}`),
    ),
    ...report.results.flatMap((result) => judgeResult(result, declared)),
  ];
}

function judgeResult(result: CheckResult, declared: readonly DeclaredCheck[]): CheckOutcome[] {
  const { name, status, trouble } = result;
  const candidates = declared.filter((check) => isResultOf(result, check));
  const objecting = candidates.filter((check) => !tolerates(check, status));
  if (objecting.length === 0) return [];
  if (objecting.length < candidates.length) {
    const problem = 'checks that differ in on_update share this name, and one is not passing. Give each its own name.';
    return [about(name, 'unreadable', problem)];
  }
  if (status === 'pending') return [about(name, 'pending', 'it has no result yet')];
  return [about(name, 'failing', trouble ?? status)];
}

function about(check: string, state: CheckState, text: string): CheckOutcome {
  return { state, reasons: [`, check "${check}": ${text}`] };
}

function tolerates({ onUpdate }: DeclaredCheck, status: CheckResult['status']): boolean {
  return status === 'passing' || onUpdate === 'ignore' || (status === 'warning' && onUpdate === 'ignore_warnings');
}

function isResultOf(result: CheckResult, check: DeclaredCheck): boolean {
  return fits(result.service, check.service) && fits(result.name, check.name);
}

/** Only the node knows what `${…}` stands for, so the text around it has to do. */
function fits(actual: string, declared: string): boolean {
  const start = declared.indexOf('${');
  if (start < 0) return actual === declared;
  return actual.startsWith(declared.slice(0, start)) && actual.endsWith(declared.slice(declared.lastIndexOf('}') + 1));
}

/** Neither provider says how long a check has been as it is. At first sight, it dates from the allocation's last change. */
export function extendHistory(
  before: CheckHistory | undefined,
  readings: readonly CheckReading[],
  now: number,
): CheckHistory {
  return new Map(
    readings.map(({ allocation: { ID, JobVersion, ModifyTime }, state, reasons }) => {
      const last = before?.get(ID);
      const since = last?.version !== JobVersion ? nanosToMs(ModifyTime) : last.state === state ? last.since : now;
      return [ID, { state, reasons, since, version: JobVersion }];
    }),
  );
}
