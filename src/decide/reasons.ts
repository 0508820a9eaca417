/** Why tasks failed and why groups do not fit, in sentences. */
import type { Job } from '../model/job.js';
import type { Allocation, PlacementFailures, PlacementMetric, TaskEvent, TaskState } from '../model/live.js';
import type { Verdict } from '../model/record.js';
import { type Redacted, shortened } from '../model/secrets.js';
import { compareText, plural } from '../model/text.js';
import type { Culprit } from './evidence.js';
import { nodeMessage, setupMessage } from './node-secrets.js';
import type { Redactor } from './redactor.js';

const MOST_REASONS = 10;
const LONGEST_REASON = 400;
const LONGEST_SUMMARY = 500;

export function tidyReasons(reasons: readonly string[], redact: Redactor): Redacted[] {
  return [...new Set(reasons.map((reason) => shortened(redact(reason), LONGEST_REASON)))].slice(0, MOST_REASONS);
}

export function maskedVerdict(verdict: Verdict<string>, redact: Redactor): Verdict {
  const summary = shortened(redact(verdict.summary), LONGEST_SUMMARY);
  return { ...verdict, summary, reasons: tidyReasons(verdict.reasons, redact) };
}

const SETUP_FAILURES = [
  'Driver Failure',
  'Setup Failure',
  'Failed Validation',
  'Failed Artifact Download',
  'Task hook failed',
  'Disk Resources Exceeded',
];

/** What brought a task down. An exit that follows a kill is only the kill's echo. */
function causeOfFailure(state: TaskState, job: Job): string | undefined {
  let cause: string | undefined;
  let killed = false;
  for (const event of state.Events ?? []) {
    if (event.Type === 'Started') killed = false;
    else if (event.Type === 'Killing' || event.Type === 'Restart Signaled') killed = true;
    if (event.Type === 'Terminated') {
      if (!killed && (state.Failed || state.Restarts > 0)) cause = describeExit(event);
    } else if (SETUP_FAILURES.includes(event.Type)) {
      cause = `${event.Type.toLowerCase()}: ${setupMessage(event.DisplayMessage, job)}`;
    } else if ((event.FailsTask && event.Type !== 'Not Restarting') || event.Type === 'Restart Signaled') {
      cause = nodeMessage(event.DisplayMessage, job);
    }
  }
  return cause;
}

function describeExit({ Details, DisplayMessage }: TaskEvent): string {
  if (Details?.['exit_code'] === undefined) return DisplayMessage;
  const signal = Number(Details['signal']) > 0 ? ` (signal ${Details['signal']})` : '';
  const exit = `exit code ${Details['exit_code']}`;
  if (Details['oom_killed'] === 'true') return `${exit} (out of memory)`;
  // A driver that loses track of its task leaves the code at 0. Docker's usual message only repeats the code.
  const message = Details['exit_message'];
  if (!message || message.endsWith(`exit code: ${Details['exit_code']}`)) return `${exit}${signal}`;
  return Details['exit_code'] === '0' ? `${message}${signal}` : `${exit}${signal}: ${message}`;
}

/** Nomad kills an allocation that passes `max_run_duration`, and calls it complete. Only the description tells. */
export function ranTooLong({ ClientDescription }: Allocation): boolean {
  return ClientDescription?.includes('max_run_duration') ?? false;
}

function unhealthiness(state: TaskState): string | undefined {
  const last = (type: string): string | undefined => state.Events?.findLast((one) => one.Type === type)?.DisplayMessage;
  const unhealthy = last('Alloc Unhealthy');
  const template = state.StartedAt ? undefined : last('Template');
  return unhealthy && template ? `${unhealthy} (${template})` : unhealthy;
}

interface Failure {
  readonly reason: string;
  readonly culprit?: Culprit;
}

/** What ended an allocation, where that was not one of its tasks. */
function ownCause(allocation: Allocation): Failure[] {
  const { TaskGroup, ClientStatus, ClientDescription, NodeID } = allocation;
  if (ClientStatus === 'lost') return [{ reason: `group "${TaskGroup}": lost with node ${NodeID.slice(0, 8)}` }];
  const failed = ClientStatus === 'failed' || ranTooLong(allocation);
  return failed && ClientDescription ? [{ reason: `group "${TaskGroup}": ${ClientDescription}` }] : [];
}

/** Newest allocation first. A task that was only taken down with a failing neighbour is left out. */
export function taskFailures(job: Job, allocations: readonly Allocation[]): { reasons: string[]; culprit?: Culprit } {
  const found = allocations
    .toSorted((a, b) => b.CreateIndex - a.CreateIndex || compareText(a.Name, b.Name))
    .flatMap((allocation) => {
      const tasks = Object.entries(allocation.TaskStates ?? {});
      const explain = (why: (state: TaskState) => string | undefined): Failure[] =>
        tasks.flatMap(([task, state]) => {
          const cause = why(state);
          const reason = `group "${allocation.TaskGroup}", task "${task}": ${cause}`;
          return cause === undefined ? [] : [{ reason, culprit: { allocation: allocation.ID, task } }];
        });
      const causes = explain((state) => causeOfFailure(state, job));
      if (ranTooLong(allocation)) return [...ownCause(allocation), ...causes];
      return [causes, explain(unhealthiness)].find((some) => some.length > 0) ?? ownCause(allocation);
    });
  return {
    reasons: [...new Set(found.map(({ reason }) => reason))],
    culprit: found.find(({ culprit }) => culprit)?.culprit,
  };
}

export function placementReasons(failures: PlacementFailures | null): string[] {
  return Object.entries(failures ?? {})
    .sort(([a], [b]) => compareText(a, b))
    .map(([group, metric]) => {
      const count = plural(metric.CoalescedFailures + 1, 'allocation');
      return `group "${group}" cannot place ${count}: ${shortfalls(metric).join('; ')}`;
    });
}

function shortfalls(metric: PlacementMetric): string[] {
  const each = (tally: PlacementMetric['ClassFiltered'], say: (what: string, nodes: string) => string): string[] =>
    Object.entries(tally ?? {}).map(([what, nodes]) => say(what, plural(nodes, 'node')));
  const found = [
    ...each(metric.DimensionExhausted, (what, nodes) => `${what}${what.includes(':') ? '' : ' exhausted'} on ${nodes}`),
    ...each(metric.ConstraintFiltered, (what, nodes) => `constraint "${what}" rules out ${nodes}`),
    ...(metric.QuotaExhausted ?? []).map((quota) => `quota exhausted: ${quota}`),
  ];
  if (found.length > 0) return found;
  return [metric.NodesEvaluated === 0 ? 'no node is eligible in its datacenters and node pool' : 'no node has room'];
}

/** A system job is meant to skip the nodes that its constraints rule out, as long as one is left. */
export function systemShortfall(
  failures: PlacementFailures | null,
  runsSomewhere: (group: string) => boolean,
): PlacementFailures {
  return Object.fromEntries(
    Object.entries(failures ?? {}).filter(([group, metric]) => metric.NodesExhausted > 0 || !runsSomewhere(group)),
  );
}
