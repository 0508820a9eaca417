import { losesVariables } from '../../config/moves.js';
import { type Action, decideAction, isSameSpec } from '../../decide/action.js';
import { type Assessment, beginsChecks, type Inspection, isQuiet } from '../../decide/assessment.js';
import {
  type Lack,
  lackAfterMove,
  lackOfDeclarations,
  lackOfOutsideValues,
  outsideValuesOf,
  withheldNames,
} from '../../decide/lack.js';
import { DIFF_LINES } from '../../decide/mask.js';
import { claimOn, isNeighbours } from '../../decide/ownership.js';
import { asPrerequisites } from '../../decide/resources/needs.js';
import { failureAction } from '../../decide/results.js';
import { withNoted } from '../../decide/rollback.js';
import { announcesOtherSpec, settledRecord } from '../../decide/settle.js';
import { verificationProblem } from '../../decide/verify.js';
import { openQuestion } from '../../ledger/heads.js';
import { readable } from '../../ledger/ledger.js';
import { lastRestore } from '../../model/control.js';
import type { DesiredJob, KnownRender } from '../../model/desired.js';
import type { JobKey } from '../../model/identity.js';
import { kindOf, runsToCompletion } from '../../model/job.js';
import { holdTime } from '../../model/project.js';
import { isUnreadable, type JobRecord, mayHoldPrivate, tookOutsideValues } from '../../model/record.js';
import type { Snapshot } from '../../model/snapshot.js';
import { readStub } from '../../nomad/jobs.js';
import type { Cluster } from '../../cluster/cluster.js';
import { flagMark } from '../../render/flag-marks.js';
import { FilePattern } from '../../render/glob.js';
import type { CompareOptions, Scope, Subject } from '../kind.js';
import { deployedTexts } from './deployed-text.js';
import { type Audience, inspectJob } from './inspect.js';
import { noteEarlierVersions } from './old-versions.js';
import { unconfirmedRestore, withStranded } from './phantoms.js';
import { lookAtService, needsLook, withOutgoing } from './presence.js';
import type { Recall } from './restore.js';
import { withReverts, withUnseenRevert } from './reverts.js';

export interface AssessOptions extends CompareOptions {
  /** Renders a job as an earlier commit of the snapshot's repository has it. */
  recall(snapshot: Snapshot, commit: string, key: JobKey): Promise<DesiredJob>;
}

/** Decides about one job from the cached ledger, with a closer look only where that is needed. Never rejects. */
export async function assessJob(
  cluster: Cluster,
  scope: Scope,
  options: AssessOptions,
  subject: Subject,
): Promise<Assessment> {
  const { desired } = subject;
  const ledger = cluster.ledger(desired.key.region);
  const stored = ledger.remembered(desired.key);
  const record = readable(stored);
  const { previous } = subject;
  const isAsBefore = previous?.desired === desired && previous.stub === subject.stub && previous.record === record;
  const isInDoubt = unconfirmedRestore(cluster, record) !== null;
  if (isAsBefore && !isInDoubt && isQuiet(previous) && claimOn(record, scope.owner) === 'ours') return previous;
  const known = { desired, record, recordIndex: stored.index, stub: subject.stub, inspection: null };
  if (isUnreadable(stored.value)) {
    return { ...known, action: { do: 'report', outcome: 'unknown', summary: stored.value.unreadable } };
  }
  try {
    // The job list may be older than the intent.
    const stub =
      record && announcesOtherSpec(record, desired) ? await readStub(cluster.nomad, desired.key) : known.stub;
    const restoredAt = lastRestore(ledger.control());
    const settled = record && settledRecord(record, desired, stub?.JobModifyIndex ?? 0, scope.owner, restoredAt);
    const isNotable = record && stub && !settled && claimOn(record, scope.owner) !== 'foreign';
    const earlierVersions = isNotable ? await noteEarlierVersions(cluster.nomad, record) : undefined;
    const facts = settled ? { ...known, stub, record: settled, unsettled: true } : { ...known, stub, earlierVersions };
    const decided = await decide(cluster, scope, options, { facts, previous });
    const assessment = await withOutgoing(cluster, await withRunsOnce(cluster, decided, scope));
    const isVerified = beginsChecks(assessment) && holdTime(desired.settings) !== null;
    const problem = isVerified ? verificationProblem((await desired.load()).job, desired.settings) : null;
    if (problem)
      return { ...assessment, action: { do: 'report', outcome: 'invalid', summary: `${desired.file}: ${problem}` } };
    if (assessment.action.do === 'apply' && !scope.catalog.isEmpty) return await withNeeds(assessment, scope);
    return needsLook(assessment, { wasDown: isInDoubt || Boolean(previous?.presence?.trouble) })
      ? { ...assessment, presence: await lookAtService(cluster, assessment, scope.catalog) }
      : options.explain
        ? await withStranded(cluster, assessment)
        : assessment;
  } catch (error) {
    return { ...known, action: failureAction(error, desired) };
  }
}

async function decide(
  cluster: Cluster,
  scope: Scope,
  options: AssessOptions,
  { facts, previous }: { facts: Omit<Assessment, 'action'>; previous: Assessment | undefined },
): Promise<Assessment> {
  const { desired, stub } = facts;
  const record = facts.record && withNoted(facts.record, facts);
  const isNewSpec = record !== null && !isSameSpec(record, desired);
  const lack = isNewSpec && claimOn(record, scope.owner) === 'ours' ? await lackOf(record, desired, scope) : null;
  const neighbours = record !== null && isNeighbours(record, scope.snapshot);
  const actionGiven = (comparison: Inspection | null): Action =>
    decideAction({ desired, record, stub, comparison, lack, neighbours }, scope.owner, options);

  const first = actionGiven(null);
  const plain =
    record?.specHash === desired.specHash &&
    record.rollout.pin?.jobModifyIndex === stub?.JobModifyIndex &&
    stub !== null &&
    !record.rollout.diverges.length;
  if (first.do !== 'compare' && (plain || !options.explain)) return { ...facts, action: first };
  let inspection =
    stillTrue(previous, facts) ??
    (await inspectJob(cluster.nomad, desired, record, audienceOf(record, scope, options), scope.catalog));
  if (record) {
    const recall: Recall = (commit, key) => options.recall(scope.snapshot, commit, key);
    if (!isNewSpec) inspection = await withReverts({ nomad: cluster.nomad, recall }, record, inspection, actionGiven);
    if (isNewSpec || record.retry !== null) inspection = await withUnseenRevert(cluster.nomad, record, inspection);
  }
  const action = actionGiven(inspection);
  if (action.do === 'compare') throw new Error('a job that was compared cannot need comparing');
  return { ...facts, inspection, action };
}

async function withRunsOnce(cluster: Cluster, assessment: Assessment, { owner }: Scope): Promise<Assessment> {
  const { desired, action } = assessment;
  if (action.do !== 'apply' || action.cause !== 'git' || !openQuestion(cluster.ledger(desired.key.region), owner))
    return assessment;
  return { ...assessment, runsOnce: runsToCompletion(kindOf((await desired.load()).job)) };
}

async function withNeeds(assessment: Assessment, { catalog }: Scope): Promise<Assessment> {
  const { desired, action, inspection } = assessment;
  const used = catalog.usedByJob(desired.key, (await desired.load()).job);
  const needs = asPrerequisites(used, { heals: action.do === 'apply' && action.cause === 'heal' });
  // The scheduler finds no node with a volume that is yet to be made.
  const awaitsVolume = used.some(
    ({ key, sight, record }) => key.kind === 'volume' && !(sight?.live ?? record) && sight !== null,
  );
  return {
    ...assessment,
    needs,
    inspection: inspection && awaitsVolume ? { ...inspection, unplaceable: [] } : inspection,
  };
}

const rooms = new WeakMap<Scope, Audience['room']>();

/** Anyone can add a file with another team's job id, so that alone must not show what the job holds. */
function audienceOf(record: JobRecord | null, scope: Scope, options: CompareOptions): Audience {
  const { owner, snapshot } = scope;
  const room = rooms.get(scope) ?? { lines: options.explain ? DIFF_LINES.ofPass : 0 };
  rooms.set(scope, room);
  const { adopt, explain, showSecrets } = options;
  const claim = claimOn(record, owner);
  const isTaken = adopt && claim !== 'foreign' && !(record && isNeighbours(record, snapshot));
  const wasFlag = (text: string): boolean => record?.flagMarks?.includes(flagMark(record.key, text)) ?? false;
  return {
    showSecrets,
    room,
    ...(record && mayHoldPrivate(record) && { privateLive: { wasFlag } }),
    hadOutside: record !== null && tookOutsideValues(record),
    showsLive: claim === 'ours' || isTaken,
    deployedTexts: async () => (record && claim === 'ours' && explain ? deployedTexts(record, snapshot) : []),
  };
}

async function lackOf(record: JobRecord, desired: DesiredJob, { project, snapshot }: Scope): Promise<Lack | null> {
  const running = { inputs: { ...record.inputs, ...outsideValuesOf(record) } };
  const outside =
    withheldNames(running, desired).length > 0 && lackOfOutsideValues(running, desired, await desired.load());
  const leftEntry = losesVariables(project, snapshot.source.path, { from: record.file, to: desired.file });
  return (
    outside ||
    (lackOfDeclarations(record, desired) ??
      lackAfterMove(record, desired, { leftEntry, leftFiles: filesLeftBehind(record, desired, snapshot.files) }) ??
      lackOfLevantFile(record, desired))
  );
}

/** Levant loads its variable file unasked, and writes `<no value>` where a variable has none. */
async function lackOfLevantFile(record: JobRecord, desired: DesiredJob): Promise<Lack | null> {
  const fileOf = ({ inputs }: KnownRender): string | undefined =>
    inputs.reads.flatMap((read) => /^text:((?:.*\/)?levant\.\w+)$/s.exec(read)?.[1] ?? [])[0];
  const lost = fileOf(desired) === undefined ? fileOf(record) : undefined;
  if (lost === undefined || !(await desired.load()).text.includes('<no value>')) return null;
  const summary = `it no longer finds ${lost}, and would run with "<no value>"; put that back, or sync with --reset-vars`;
  return { of: 'moved file', summary };
}

/** A `fileset` of a file that has moved finds nothing without a word. Gives the pattern that used to find something. */
function filesLeftBehind(record: JobRecord, desired: DesiredJob, files: readonly string[]): string | undefined {
  if (record.file === desired.file) return undefined;
  const patternsOf = ({ inputs }: KnownRender): string[] =>
    inputs.reads.flatMap((read) => /^(?:files|glob):(.*)/s.exec(read)?.[1] ?? []);
  const findsSome = (text: string): boolean => {
    const pattern = new FilePattern(text);
    return files.some((file) => pattern.matches(file));
  };
  const now = patternsOf(desired);
  return now.every(findsSome) ? undefined : patternsOf(record).find((one) => !now.includes(one) && findsSome(one));
}

function stillTrue(
  previous: Assessment | undefined,
  now: Omit<Assessment, 'inspection' | 'action'>,
): Inspection | null {
  // A refusal can end without the job changing, as when its namespace is created.
  if (!previous?.inspection || previous.inspection.refusal !== null) return null;
  const same =
    previous.desired.specHash === now.desired.specHash &&
    String(previous.desired.settings.keepCount) === String(now.desired.settings.keepCount) &&
    previous.recordIndex === now.recordIndex &&
    previous.inspection.live?.jobModifyIndex === now.stub?.JobModifyIndex;
  return same ? previous.inspection : null;
}
