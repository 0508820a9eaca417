/** Reads tasks' output, and gives out only what may be shown. */
import { setMaxListeners } from 'node:events';
import { LineReader, outputMask, UNMASKED_OUTPUT } from '../../decide/task-output.js';
import { type Provenance, whyWithheld } from '../../kinds/job/withholding.js';
import { describeError, DroverError } from '../../model/errors.js';
import { groupsOf, type LiveJob } from '../../model/job.js';
import type { Redacted } from '../../model/secrets.js';
import { oneLine, truncate } from '../../model/text.js';
import type { NomadClient } from '../../nomad/client.js';
import { isNomadError, tidy, whyNoLog } from '../../nomad/errors.js';
import { type LogAddress, readLogEnd, type Stream } from '../../nomad/logs.js';
import { readAllocationJob } from '../../nomad/rollouts.js';
import { mapInTurn } from '../../timing/turns.js';
import type { Source } from './choose.js';

const TAIL_LINES = 50;
const TAIL_BYTES = 64 * 1024;

/** Why a task's output is not shown. With `disabled` and `not-started` there is none to miss. */
export class NoOutput extends DroverError {
  constructor(
    readonly why: 'disabled' | 'not-started' | 'collected' | 'unreachable' | 'withheld',
    message: string,
  ) {
    super(message);
  }
}

const COLLECTED = 'Nomad has collected the allocation, and its output with it';

export interface TaskOutput extends Record<Stream, readonly Redacted[]> {
  /** The job's id, or its child's. */
  readonly job: string;
  readonly allocation: string;
  readonly version: number;
  readonly status: string;
  readonly task: string;
  /** Why some or all of it is missing. */
  readonly problem: { readonly reason: NoOutput['why']; readonly summary: string } | null;
}

/** The end of one log, not yet masked. */
export interface Tail {
  readonly lines: readonly string[];
  /** They are all that the log has. */
  readonly isWhole: boolean;
  readonly bytes: number;
}

export class LogReader {
  private readonly versions = new Map<string, Promise<LiveJob>>();
  private readonly doubts = new Map<string, Promise<string | null>>();

  /** Without `provenance`, nothing is withheld or masked. */
  constructor(
    readonly nomad: NomadClient,
    readonly signal: AbortSignal,
    private readonly provenance: (() => Promise<Provenance>) | null,
  ) {
    setMaxListeners(0, signal);
  }

  /** Rejects only if the token may not read it, which is then true of every task. */
  async output(source: Source): Promise<TaskOutput> {
    const { key, allocation, task } = source;
    let problem: TaskOutput['problem'] = null;
    const read = async (stream: Stream): Promise<Redacted[]> => {
      try {
        const show = await this.masker(source);
        return await show((await this.tail(source, stream)).lines);
      } catch (error) {
        const { why, message } = this.explain(error, source);
        problem ??= { reason: why, summary: message };
        return [];
      }
    };
    const [stdout, stderr] = await Promise.all([read('stdout'), read('stderr')]);
    const { ID, JobVersion, ClientStatus } = allocation;
    return { job: key.id, allocation: ID, version: JobVersion, status: ClientStatus, task, stdout, stderr, problem };
  }

  /** It goes by the version that the allocation runs, which need not be the job's. Throws if there is nothing to read. */
  async masker(source: Source): Promise<(lines: readonly string[]) => Promise<Redacted[]>> {
    const [{ key, allocation, task }, { nomad, provenance }] = [source, this];
    const job = await once(this.versions, allocation.ID, () =>
      readAllocationJob(nomad, key, allocation).then(orCollected),
    );
    const tasks = groupsOf(job).find(({ Name }) => Name === allocation.TaskGroup)?.Tasks;
    const logs = tasks?.find(({ Name }) => Name === task)?.['LogConfig'] as { Disabled?: boolean } | null | undefined;
    if (logs?.Disabled) throw new NoOutput('disabled', 'its logs are disabled in the job');
    if (!provenance) return (lines) => Promise.resolve(lines.map(UNMASKED_OUTPUT));
    const mask = outputMask();
    const doubt = async (): Promise<string | null> => whyWithheld(nomad, job, await provenance());
    return async (lines) => {
      const why = lines.length > 0 ? await once(this.doubts, `${key.id} ${job.JobModifyIndex}`, doubt) : null;
      if (why !== null)
        throw new NoOutput(
          'withheld',
          `the output of ${job.ParentID ? 'a run' : `v${job.Version}`} is withheld, since ${why}`,
        );
      return mapInTurn(lines, mask);
    };
  }

  async tail(source: Source, stream: Stream): Promise<Tail> {
    const { text, isCut } = await readLogEnd(this.nomad, addressOf(source, stream), TAIL_BYTES, this.signal);
    const reader = new LineReader(isCut);
    const all = [...reader.take(text), ...reader.rest()];
    const bytes = Buffer.byteLength(
      text
        .split('\n')
        .slice(-TAIL_LINES - (text.endsWith('\n') ? 1 : 0))
        .join('\n'),
    );
    const lines = isCut && all.length === 0 ? ['(a line that is too long to show)'] : all.slice(-TAIL_LINES);
    return { lines, isWhole: !isCut && all.length <= TAIL_LINES, bytes };
  }

  /** Throws again what is not about this one task. */
  explain(error: unknown, source: Source): NoOutput {
    if (error instanceof NoOutput) return error;
    if (isNomadError(error, 'forbidden') || !(isNomadError(error) || this.signal.aborted)) throw error;
    const why = isNomadError(error) ? whyNoLog(error) : null;
    if (why === 'not-started' || (why && !hasStarted(source))) return notStarted(source);
    if (why === 'collected') return new NoOutput(why, COLLECTED);
    const detail = isNomadError(error) ? truncate(oneLine(tidy(error.detail)), 200) : 'no answer in time';
    const hint = "Check that the node is up, and that Nomad's servers can reach it";
    return new NoOutput(
      'unreachable',
      `node ${source.allocation.NodeID.slice(0, 8)} did not give its output (${detail}). ${hint}`,
    );
  }
}

/** Asks Nomad once, unless that fails. */
function once<T>(answers: Map<string, Promise<T>>, name: string, ask: () => Promise<T>): Promise<T> {
  const answer = answers.get(name) ?? ask();
  answers.set(name, answer);
  return answer.catch((error: unknown) => {
    answers.delete(name);
    const isTold = error instanceof NoOutput || isNomadError(error, 'forbidden');
    throw isTold ? error : new NoOutput('unreachable', describeError(error));
  });
}

function orCollected(job: LiveJob | null): LiveJob {
  if (!job) throw new NoOutput('collected', COLLECTED);
  return job;
}

function notStarted({ allocation: { ID, ClientStatus } }: Source): NoOutput {
  const never = `it never started. "nomad alloc status ${ID.slice(0, 8)}" shows why`;
  return new NoOutput('not-started', ClientStatus === 'failed' ? never : 'it has not started');
}

function hasStarted({ allocation, task }: Source): boolean {
  return allocation.TaskStates?.[task]?.StartedAt?.startsWith('0001') === false;
}

export function addressOf({ key: { region, namespace }, allocation, task }: Source, stream: Stream): LogAddress {
  return { region, namespace, allocation: allocation.ID, task, stream };
}
