import { setTimeout as sleep } from 'node:timers/promises';
import type { Cluster } from '../../cluster/cluster.js';
import { findJob, readLedgers } from '../../cluster/lookup.js';
import type { Settings } from '../../config/settings.js';
import { type Choice, chooseTasks, type LogQuery } from '../../control/logs/choose.js';
import type { FailedOutput } from '../../control/logs/failed.js';
import { Follower, MOST_TASKS } from '../../control/logs/follow.js';
import { LogReader } from '../../control/logs/reader.js';
import type { Provenance } from '../../kinds/job/withholding.js';
import { readable } from '../../ledger/ledger.js';
import { DroverError } from '../../model/errors.js';
import { isSha, keyText } from '../../model/identity.js';
import { PublicText } from '../../model/public-text.js';
import { isIntent, type JobRecord } from '../../model/record.js';
import { MASK } from '../../model/secrets.js';
import { decodeText, oneLine, plural } from '../../model/text.js';
import { type Stream, STREAMS } from '../../nomad/logs.js';
import { painter } from '../../report/formats/paint.js';
import { gitOutput } from '../../source/git.js';
import { withCluster } from '../context.js';
import { print, printJson, stdoutStyle, warn } from '../output.js';

/** What Nomad adds to a job's id for one of its runs. */
const CHILD = /\/(?:periodic-\d+|dispatch-\d+-[\da-f]+)$/;
const MOST_FILES = 20;
const PIN_PATIENCE = 5000;
const TO_SEE = '--show-secrets shows it';
const MASKED = `some of the output looks like a secret, and is masked. ${TO_SEE}`;

export function logs(settings: Settings, text = ''): Promise<number> {
  const { failed = false, task, follow, json } = settings.options;
  if (follow && json)
    throw new DroverError('--json prints one document, which --follow would never finish', 'Drop one.');
  return withCluster(settings, async (cluster) => {
    const ledgers = await readLedgers(cluster);
    const { region, namespace } = settings.flags;
    const child = CHILD.exec(text)?.[0] ?? '';
    const key = findJob(
      ledgers,
      { text: text.slice(0, text.length - child.length), region, namespace, orUnmanaged: true },
      cluster.settings.namespace,
    );
    if (key.kind) throw new DroverError(`${keyText(key)} is not a job, and has no output`, 'Name a job that uses it.');
    ledgers.failures.forEach(warn);
    const query = {
      key,
      record: readable(cluster.ledger(key.region).record(key)),
      failed,
      task,
      ...(child && { run: `${key.id}${child}` }),
    };
    const choice = await chooseTasks(cluster.nomad, query);
    return (follow ? followTasks : printTasks)(settings, cluster, query, choice);
  });
}

function readerOf({ options }: Settings, cluster: Cluster, { key }: LogQuery, signal: AbortSignal): LogReader {
  const provenance = async (): Promise<Provenance> => {
    for (const deadline = performance.now() + PIN_PATIENCE; ; await sleep(250)) {
      const record = readable(await cluster.ledger(key.region).readRecord(key));
      // A new version's task can print before its rollout has recorded which version that is.
      if (!record || !isIntent(record) || performance.now() > deadline) return { record, files: filesInGit };
    }
  };
  return new LogReader(cluster.nomad, signal, options['show-secrets'] ? null : provenance);
}

/** From the repository of the working folder, if that has the job's commit. */
async function filesInGit({ file, commit, checkedOut, inputs }: JobRecord): Promise<PublicText> {
  const sha = commit ?? checkedOut ?? '';
  const included = inputs.reads.flatMap((read) => /^(?:file|text):(.*)/s.exec(read)?.[1] ?? []);
  const read = (path: string): Promise<string> =>
    gitOutput(['cat-file', 'blob', `${sha}:${path}`], { cwd: '.' }).then(decodeText, () => '');
  return new PublicText(isSha(sha) ? await Promise.all([file, ...included].slice(0, MOST_FILES).map(read)) : []);
}

function hasMask({ options }: Settings, lines: readonly string[]): boolean {
  return !options['show-secrets'] && lines.some((line) => line.includes(MASK));
}

function labelOf(allocation: string, task: string): string {
  return oneLine(`${allocation.slice(0, 8)} ${task}`);
}

/** Both streams go to stdout, so that one pipe has them all. */
function textOf(settings: Settings, label: string | null, stream: Stream, lines: readonly string[]): string {
  const paint = painter(stdoutStyle(settings).color);
  const start =
    label === null ? '' : `${paint(stream === 'stderr' ? 'warn' : 'dim', `${label} ${stream.slice(3)} |`)} `;
  return lines.map((line) => `${start}${line}\n`).join('');
}

function tell({ key }: Pick<LogQuery, 'key'>, text: string): void {
  process.stderr.write(`${oneLine(`${keyText(key)}: ${text}`)}\n`);
}

async function printTasks(settings: Settings, cluster: Cluster, query: LogQuery, choice: Choice): Promise<number> {
  const { key } = query;
  const { sources, summary } = choice;
  if (sources.length === 0)
    throw new DroverError(`${keyText(key)}: ${summary}`, '"drover history" shows what happened to it.');
  const reader = readerOf(settings, cluster, query, new AbortController().signal);
  const tasks = await Promise.all(
    sources
      .slice(0, MOST_TASKS)
      .reverse()
      .map((source) => reader.output(source)),
  );
  return printOutput(settings, query, { summary, tasks, omitted: sources.length - tasks.length });
}

/** Gives the exit code. */
export function printOutput(settings: Settings, query: Pick<LogQuery, 'key' | 'record'>, output: FailedOutput): number {
  const [{ key, record }, { summary, tasks, omitted }] = [query, output];
  const shown = tasks.flatMap(({ stdout, stderr }) => [...stdout, ...stderr]);
  const isSilent = shown.length === 0 && tasks.every(({ problem }) => !problem);
  if (settings.options.json) {
    printJson(record?.commit ?? null, [{ ...key, file: record?.file ?? null, summary, tasks, omitted }]);
  } else {
    tell(query, isSilent ? `${summary}: nothing was printed` : summary);
    for (const one of tasks) {
      const label = tasks.length + omitted > 1 ? labelOf(one.allocation, one.task) : null;
      for (const stream of STREAMS) print(textOf(settings, label, stream, one[stream]));
    }
  }
  if (omitted > 0) warn(`${plural(omitted, 'older task')} left out. --task narrows them down`);
  const warnings = tasks.flatMap(({ allocation, task, problem }) => {
    if (!problem) return [];
    const { reason, summary } = problem;
    return reason === 'withheld' ? `${summary}. ${TO_SEE}` : `${labelOf(allocation, task)}: ${summary}`;
  });
  for (const text of new Set(warnings)) warn(text);
  if (hasMask(settings, shown)) warn(MASKED);
  const isLost = tasks.some(({ problem }) => problem?.reason === 'collected' || problem?.reason === 'unreachable');
  const isWithheld = shown.length === 0 && tasks.some(({ problem }) => problem?.reason === 'withheld');
  return isLost || isWithheld || tasks.every(({ problem }) => problem) ? 1 : 0;
}

async function followTasks(settings: Settings, cluster: Cluster, query: LogQuery, first: Choice): Promise<number> {
  const ending = new AbortController();
  const ended = new Promise<void>((resolve) => ending.signal.addEventListener('abort', () => resolve()));
  const end = (): void => ending.abort();
  process.once('SIGINT', end).once('SIGTERM', end).stdout.once('error', end);
  const reader = readerOf(settings, cluster, query, ending.signal);
  const said = new Set<string>();
  const warnOnce = (text: string): void => void (said.has(text) || (said.add(text), warn(text)));
  let count = 0;
  const follower = new Follower(reader, {
    begin: () => count++,
    lines: async ({ allocation, task }, stream, lines) => {
      const text = textOf(settings, count > 1 ? labelOf(allocation.ID, task) : null, stream, lines);
      if (text !== '') await new Promise((resolve) => process.stdout.write(text, resolve));
      if (hasMask(settings, lines)) warnOnce(MASKED);
    },
    warn: (text, source) => warnOnce(source ? `${labelOf(source.allocation.ID, source.task)}: ${text}` : text),
    withheld: (text) => warnOnce(`${text}. ${TO_SEE}`),
  });
  const { key, failed } = query;
  const latest = async (): Promise<LogQuery> =>
    failed ? { ...query, record: readable(await cluster.ledger(key.region).readRecord(key)) } : query;
  tell(query, first.sources.length > 0 ? `following ${first.summary}` : `${first.summary}; waiting`);
  await Promise.race([follower.follow(first, latest), ended]).finally(end);
  return 0;
}
