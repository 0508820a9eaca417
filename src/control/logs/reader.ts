/** Reads tasks' output, and gives it out only masked. */
import { setMaxListeners } from 'node:events';
import { unseenSource } from '../../decide/node-secrets.js';
import { templatesOf, variableAt } from '../../decide/resources/readers.js';
import { LineReader } from '../../decide/task-output.js';
import { variablesReadBy } from '../../kinds/job/variable-values.js';
import { nanosToMs } from '../../model/duration.js';
import { describeError, DroverError } from '../../model/errors.js';
import { groupsOf, type LiveJob } from '../../model/job.js';
import type { Redacted } from '../../model/secrets.js';
import { oneLine, truncate } from '../../model/text.js';
import type { NomadClient } from '../../nomad/client.js';
import { isNomadError, tidy, whyNoLog } from '../../nomad/errors.js';
import { type LogAddress, readLogEnd, type Stream } from '../../nomad/logs.js';
import { readAllocationJob } from '../../nomad/rollouts.js';
import type { Variable } from '../../nomad/variables.js';
import type { Source } from './choose.js';
import { OutputMask, type PrivateSettings } from './mask.js';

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

interface Version {
  readonly job: LiveJob;
  readonly mask: OutputMask;
}

export interface Masking {
  /** Null if all that the job holds stands in Git. */
  privateIn(job: LiveJob): Promise<PrivateSettings | null>;
  /** How else to see output that cannot be masked, which is then withheld. With null, no Variable is masked. */
  readonly withholds: string | null;
}

export class LogReader {
  private readonly versions = new Map<string, Promise<Version>>();

  constructor(
    readonly nomad: NomadClient,
    readonly signal: AbortSignal,
    private readonly masking: Masking,
  ) {
    setMaxListeners(0, signal);
  }

  /** Rejects only if the token may not read it, which is then true of every task. */
  async output(source: Source): Promise<TaskOutput> {
    const { key, allocation } = source;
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
    const version = await this.versions.get(`${key.id} ${JobVersion}`)?.catch(() => undefined);
    const task = version?.mask.redact(source.task) ?? source.task;
    return { job: key.id, allocation: ID, version: JobVersion, status: ClientStatus, task, stdout, stderr, problem };
  }

  /** It goes by the version that the allocation runs, which need not be the job's. Throws if there is nothing to read. */
  async masker(source: Source): Promise<(lines: readonly string[]) => Promise<Redacted[]>> {
    const { key, allocation, task } = source;
    const name = `${key.id} ${allocation.JobVersion}`;
    const reading = this.versions.get(name) ?? this.readVersion(source);
    this.versions.set(name, reading);
    const version = await reading.catch((error: unknown) => {
      this.versions.delete(name);
      throw error;
    });
    const tasks = groupsOf(version.job).find(({ Name }) => Name === allocation.TaskGroup)?.Tasks;
    const logs = tasks?.find(({ Name }) => Name === task)?.['LogConfig'] as { Disabled?: boolean } | null | undefined;
    if (logs?.Disabled) throw new NoOutput('disabled', 'its logs are disabled in the job');
    return async (lines) => {
      if (lines.length > 0) await this.learnValues(version, source);
      return version.mask.show(lines);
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
    if (why === 'not-started' || (why && !hasStarted(source))) return new NoOutput('not-started', 'it has not started');
    if (why === 'collected') return new NoOutput(why, COLLECTED);
    const detail = isNomadError(error) ? truncate(oneLine(tidy(error.detail)), 200) : 'no answer in time';
    const hint = "Check that the node is up, and that Nomad's servers can reach it";
    return new NoOutput(
      'unreachable',
      `node ${source.allocation.NodeID.slice(0, 8)} did not give its output (${detail}). ${hint}`,
    );
  }

  private async readVersion({ key, allocation }: Source): Promise<Version> {
    const job = await readAllocationJob(this.nomad, key, allocation).catch((error: unknown) => {
      throw isNomadError(error, 'forbidden') ? error : new NoOutput('unreachable', describeError(error));
    });
    if (!job) throw new NoOutput('collected', COLLECTED);
    return { job, mask: await OutputMask.of(job, await this.masking.privateIn(job)) };
  }

  /** It comes after the lines were read, since the task may have been given a new value just before it printed them. */
  private async learnValues({ job, mask }: Version, source: Source): Promise<void> {
    const { withholds } = this.masking;
    if (withholds === null) return;
    const withheld = (doubt: string): NoOutput =>
      new NoOutput('withheld', `it cannot be masked, since ${doubt}. ${withholds}`);
    const unseen = unseenSource(job);
    if (unseen) throw withheld(`the job reads ${unseen}`);
    const variables = await variablesReadBy(this.nomad, source.key, job, (path, error) => {
      throw isNomadError(error, 'forbidden')
        ? withheld(`Drover's token may not read the Variable ${path}`)
        : new NoOutput('unreachable', `its output cannot be masked: ${describeError(error)}`);
    });
    const named = templatesOf(job).flatMap(({ paths }) => paths.map((path) => variableAt(path, source.key).id));
    const gone = named.find((path) => !variables.some(({ Path }) => Path === path));
    if (gone !== undefined) throw withheld(`the Variable ${gone} is not there now`);
    const changed = variables.find((one) => mayHaveHadOthers(one, source));
    if (changed) throw withheld(`the Variable ${changed.Path} has changed while the allocation was there`);
    for (const value of variables.flatMap(({ Items }) => Object.values(Items ?? {}))) await mask.add(value);
  }
}

/**
 * A value that crashed a task is soon taken back, and is then in its output and nowhere else. Nomad does not say how often a
 * Variable has changed, so to have seen it before and after is not enough.
 */
function mayHaveHadOthers({ CreateTime, ModifyTime = 0 }: Variable, { allocation, task }: Source): boolean {
  const { StartedAt, Restarts } = allocation.TaskStates?.[task] ?? {};
  const wasWaitedFor =
    CreateTime === ModifyTime && Restarts === 0 && Date.parse(StartedAt ?? '') >= nanosToMs(ModifyTime);
  return ModifyTime > allocation.CreateTime && !wasWaitedFor;
}

function hasStarted({ allocation, task }: Source): boolean {
  return allocation.TaskStates?.[task]?.StartedAt?.startsWith('0001') === false;
}

export function addressOf({ key: { region, namespace }, allocation, task }: Source, stream: Stream): LogAddress {
  return { region, namespace, allocation: allocation.ID, task, stream };
}
