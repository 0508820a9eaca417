import { peekOwnerName } from '../../config/owner-name.js';
import { type Settings, urlOption } from '../../config/settings.js';
import { suspendRestored } from '../../control/restores.js';
import { uncommittedWarning } from '../../decide/drift.js';
import type { LateVerdicts } from '../../decide/late-verdicts.js';
import { inReportOrder } from '../../decide/results.js';
import { lastResult } from '../../decide/status.js';
import { withStrays } from '../../decide/strays.js';
import type { Survey } from '../../decide/survey.js';
import { describeError } from '../../model/errors.js';
import { keyText } from '../../model/identity.js';
import { exitCodeOf } from '../../model/outcome.js';
import type { Snapshot } from '../../model/snapshot.js';
import { plural } from '../../model/text.js';
import type { Cluster } from '../../cluster/cluster.js';
import { withhold } from '../../model/withheld.js';
import { Reconciler } from '../../reconcile/reconciler.js';
import { Recorder } from '../../reconcile/recorder.js';
import type { Forge } from '../../report/forges/forge.js';
import type { StatusReporter } from '../../report/statuses/reporter.js';
import { ForgeWitness, overruleQuestion } from '../../report/statuses/witness.js';
import { atMost } from '../../timing/timers.js';
import { forgeFor } from '../../wiring/forge.js';
import { createSurveyor, reconcileOptions } from '../../wiring/pass.js';
import { withBoth } from '../context.js';
import { print, printJson, stdoutStyle } from '../output.js';
import { ProgressView, resultsTable } from '../terminal/index.js';

/** How long statuses may keep the command from ending. Those left over go out with the next pass. */
const FLUSH = 20_000;
const FLUSH_WHEN_INTERRUPTED = 1000;
/** How long reading the statuses back may take. */
const READ_BACK = 10_000;
const SIGNALS = { SIGINT: 130, SIGTERM: 143 } as const;

export function sync(settings: Settings, dir?: string): Promise<number> {
  return withBoth(settings, dir, (cluster, snapshot) => syncSnapshot(settings, cluster, snapshot));
}

async function syncSnapshot(settings: Settings, cluster: Cluster, snapshot: Snapshot): Promise<number> {
  const view = new ProgressView(process.stderr, settings.env);
  const warn = (text: string): void => view.notice(`warning: ${text}`);
  const reconciler = new Reconciler(createSurveyor(settings, cluster, { explain: false }), reconcileOptions(settings));
  const owner = { name: await peekOwnerName(snapshot), source: snapshot.source };
  const forge = await forgeFor(settings, snapshot, warn);
  const reporter = forge && (await openReporter(settings, forge, owner.name, warn));
  reconciler.on('progress', (label, progress) => view.progress(label, progress));
  reconciler.on('result', (result, stderrTail) => view.finished(result, stderrTail));
  reconciler.on('notice', warn);
  reconciler.on('changed', () => reporter && report(reconciler, reporter));
  const work = async (): Promise<null> => {
    const pass = async (): Promise<void> => {
      if (settings.options.force) await overruleQuestion(cluster, owner);
      await reconciler.pass({ snapshot });
    };
    await (forge ? new ForgeWitness(forge, cluster, warn).around(owner, snapshot, pass) : pass());
    (await suspendRestored(cluster, { dryRun: false })).forEach(warn);
    if (reconciler.survey) warningsOf(reconciler.survey).forEach(warn);
    await reconciler.settled();
    if (reporter) await awaitForge(reconciler, reporter);
    return null;
  };
  try {
    const interrupted = await Promise.race([work(), interruption()]);
    void reconciler.close();
    view.close();
    if (interrupted === null) return await conclude(settings, reconciler, reporter);
    view.notice('Interrupted. Nomad goes on with the rollouts under way, and the next sync finishes the rest.');
    await atMost(FLUSH_WHEN_INTERRUPTED, Promise.all([record(reconciler), reporter?.flush(FLUSH_WHEN_INTERRUPTED)]));
    return interrupted;
  } catch (error) {
    view.close();
    const speaksForCommit = snapshot.uncommitted.size === 0 && !settings.options.only;
    if (speaksForCommit && reporter && !(await reporter.hasVerdict(snapshot)))
      reporter.fail(snapshot, error, reconciler.home);
    await reporter?.flush(FLUSH);
    throw error;
  } finally {
    reporter?.close();
  }
}

/** A forge that was too slow before the pass may yet answer for the batch jobs that wait for it. */
async function awaitForge(reconciler: Reconciler, reporter: StatusReporter): Promise<void> {
  if (!reconciler.status()?.resources.some(({ result }) => result?.blockedBy === 'forge')) return;
  await reporter.answerQuestion(AbortSignal.timeout(FLUSH)).catch(() => undefined);
  await reconciler.settled();
}

function report(reconciler: Reconciler, reporter: StatusReporter): void {
  const [status, home] = [reconciler.status(), reconciler.home];
  if (status && home) reporter.update(status, home);
}

/** Gives what has become of earlier commits meanwhile. */
async function record(reconciler: Reconciler): Promise<LateVerdicts[]> {
  const [recorder, status] = [new Recorder(), reconciler.status()];
  if (!reconciler.home) return [];
  await recorder.save(reconciler.home, status).catch((error: unknown) => {
    process.stderr.write(`warning: "drover status" may miss some of these results: ${describeError(error)}\n`);
  });
  return withhold(recorder.takeLateVerdicts(), status?.withheld ?? new Map());
}

async function openReporter(
  settings: Settings,
  forge: Forge,
  name: string | null,
  warn: (text: string) => void,
): Promise<StatusReporter> {
  const [{ StatusReporter }, { detectCi }] = await Promise.all([
    import('../../report/statuses/reporter.js'),
    import('../../report/forges/detect.js'),
  ]);
  const { runUrl, branch } = detectCi(settings.env);
  return new StatusReporter({
    forge,
    name,
    publicUrl: urlOption('public-url', settings.options['public-url']) ?? null,
    cluster: settings.options.cluster,
    runUrl,
    branch,
    warn,
  });
}

function warningsOf(survey: Survey): string[] {
  const left = survey.orphans.filter(
    ({ live, fate, record }) => live && !live.Stop && fate.is !== 'dropped' && !(survey.project.prune && record.owner),
  );
  const names = left.slice(0, 5).map(({ record }) => keyText(record.key));
  const leaves = `Drover leaves ${plural(left.length, 'job')} running that this commit does not have: ${names.join(', ')}${left.length > 5 ? ', …' : ''}`;
  const why = survey.project.prune
    ? `only what was deployed under a name is pruned, so ${leaves}; "drover release" lets go of a job, to be stopped by hand`
    : `prune is off, so ${leaves}`;
  return [
    ...survey.warnings,
    ...uncommittedWarning(survey).map((warning) => `${warning}, so the commit gets no status`),
    ...(left.length > 0 ? [why] : []),
    ...survey.resources.flatMap(({ key, action, sight }) =>
      action.do === 'leave' && action.fate.is !== 'dropped' && sight?.live !== null
        ? `this commit does not have ${keyText(key)}, and Drover leaves it, as prune is off or it was written under no name`
        : [],
    ),
  ];
}

/** Resolves with the exit code. A second signal ends the process at once, which loses nothing either. */
function interruption(): Promise<number> {
  return new Promise((resolve) => {
    for (const [signal, code] of Object.entries(SIGNALS)) process.once(signal, () => resolve(code));
  });
}

/** The forge is read last, to catch what landed on top of this run's own statuses too. One that is down is not read. */
async function deliver(reporter: StatusReporter): Promise<void> {
  const deadline = performance.now() + FLUSH;
  await reporter.flush(FLUSH);
  if (reporter.undelivered > 0) return;
  await atMost(Math.min(READ_BACK, deadline - performance.now()), reporter.repairer.checkAll());
  await reporter.flush(deadline - performance.now());
}

async function conclude(settings: Settings, reconciler: Reconciler, reporter: StatusReporter | null): Promise<number> {
  const own = reconciler.status()?.resources.map(lastResult) ?? [];
  const strays = [...reconciler.strays.failures.values()];
  const results = inReportOrder(withStrays(own, strays));
  if (reporter) report(reconciler, reporter);
  if (settings.options.json) printJson(reconciler.survey?.snapshot.commit?.sha ?? null, results);
  else print(resultsTable(results, stdoutStyle(settings)));
  const [late] = await Promise.all([record(reconciler), reporter && deliver(reporter)]);
  const { home } = reconciler;
  if (home && reporter && late.length > 0) {
    for (const one of late) reporter.conclude(one, home);
    await reporter.flush(READ_BACK);
  }
  // Taking a job over changes only its record, of which an operator would not hear until its next poll.
  if (settings.options.adopt) await Promise.allSettled(home?.claimed.map((ledger) => ledger.poke()) ?? []);
  if (reporter?.undelivered) {
    const count = reporter.undelivered === 1 ? '1 commit status was' : `${reporter.undelivered} commit statuses were`;
    process.stderr.write(`warning: ${count} not delivered; the next sync tries again\n`);
  }
  return exitCodeOf([...own, ...strays].map(({ outcome }) => outcome));
}
