/** Reads tasks' output, and gives it out only masked. */
import { setMaxListeners } from 'node:events';
import { unseenSource } from '../../decide/node-secrets.js';
import { templatesOf, variableAt } from '../../decide/resources/readers.js';
import { LineReader } from '../../decide/task-output.js';
import { variablesReadBy } from '../../kinds/job/variable-values.js';
import { describeError, DroverError } from '../../model/errors.js';
import { groupsOf, type LiveJob } from '../../model/job.js';
import type { Redacted } from '../../model/secrets.js';
import { oneLine, truncate } from '../../model/text.js';
import type { NomadClient } from '../../nomad/client.js';
import { isNomadError, tidy, whyNoLog } from '../../nomad/errors.js';
import { type LogAddress, readLogEnd, type Stream } from '../../nomad/logs.js';
import { readAllocationJob } from '../../nomad/rollouts.js';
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

/** One version of a job, with all that its tasks are known to have been given. */
interface Version {
  readonly job: LiveJob;
  readonly mask: OutputMask;
  /** The paths of the Variables that the token may not read. */
  readonly forbidden: Set<string>;
  /** When each Variable last lost values, as first seen, in epoch nanoseconds. */
  readonly changed: Map<string, number>;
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
    const { withholds } = this.masking;
    const [doubt] = withholds === null ? [] : doubtsOf(version, source);
    if (doubt) throw new NoOutput('withheld', `it cannot be masked, since ${doubt}. ${withholds}`);
    return async (lines) => {
      // The task may have been given a new value just before it printed these.
      if (lines.length > 0) await this.addValues(key, version);
      return version.mask.show(lines);
    };
  }

  /** A Variable can change while its job is followed. The old values stay masked. */
  async reread({ key, allocation }: Source): Promise<void> {
    const version = await this.versions.get(`${key.id} ${allocation.JobVersion}`);
    if (version) await this.addValues(key, version);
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
    const version = {
      job,
      mask: await OutputMask.of(job, await this.masking.privateIn(job)),
      forbidden: new Set<string>(),
      changed: new Map<string, number>(),
    };
    await this.addValues(key, version);
    return version;
  }

  /** A token that may not read a Variable never will. Any other failure would show values that are usually masked. */
  private async addValues(key: Source['key'], version: Version): Promise<void> {
    if (this.masking.withholds === null) return;
    const { job, mask } = version;
    const unread = (path: string, error: unknown): null => {
      if (!isNomadError(error, 'forbidden')) {
        throw new NoOutput('unreachable', `its output cannot be masked: ${describeError(error)}`);
      }
      version.forbidden.add(path);
      return null;
    };
    for (const { Path, Items, CreateTime, ModifyTime = 0 } of await variablesReadBy(this.nomad, key, job, unread)) {
      for (const value of Object.values(Items ?? {})) await mask.add(value);
      if (!version.changed.has(Path)) version.changed.set(Path, ModifyTime === CreateTime ? 0 : ModifyTime);
    }
  }
}

/** A value that crashed a task is soon taken back, and is then in its output and nowhere else. */
function doubtsOf({ job, forbidden, changed }: Version, source: Source): string[] {
  const { key, allocation } = source;
  const since = [...changed].filter(([, at]) => at > allocation.CreateTime);
  const named = templatesOf(job).flatMap(({ paths }) => paths.map((path) => variableAt(path, key).id));
  const gone = named.filter((path) => hasStarted(source) && !changed.has(path) && !forbidden.has(path));
  const unseen = hasStarted(source) && unseenSource(job);
  return [
    ...(unseen ? [`the job reads ${unseen}`] : []),
    ...[...forbidden].map((path) => `Drover's token may not read the Variable ${path}`),
    ...since.map(([path]) => `the Variable ${path} has changed while the allocation was there`),
    ...gone.map((path) => `the Variable ${path} is not there now`),
  ];
}

function hasStarted({ allocation, task }: Source): boolean {
  return allocation.TaskStates?.[task]?.StartedAt?.startsWith('0001') === false;
}

export function addressOf({ key: { region, namespace }, allocation, task }: Source, stream: Stream): LogAddress {
  return { region, namespace, allocation: allocation.ID, task, stream };
}
