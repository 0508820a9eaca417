/** suspend and resume. */
import { type Ledgers, readLedgers } from '../../cluster/lookup.js';
import { checkGlob } from '../../config/glob.js';
import { durationOption, type Settings } from '../../config/settings.js';
import type { Actor } from '../../control/actor.js';
import { markRestored } from '../../control/restores.js';
import * as suspensions from '../../control/suspend.js';
import { isGlob } from '../../glob/syntax.js';
import type { Ledger } from '../../ledger/ledger.js';
import { type Group, isInGroup, LONGEST_GLOB, type Scope, UNNAMED_OWNER } from '../../model/control.js';
import { describeError, DroverError } from '../../model/errors.js';
import { type JobKey, keyText, spellings } from '../../model/identity.js';
import { isUnreadable } from '../../model/record.js';
import { countEntries } from '../../model/report.js';
import { nearest, oneLine, truncate } from '../../model/text.js';
import { withCluster } from '../context.js';
import { print, printJson, warn } from '../output.js';
import { actorFor, onJob } from './steer.js';

type Act = (actor: Actor, region: string, scope: Scope) => Promise<string>;

export function suspend(settings: Settings, text?: string): Promise<number> {
  const duration = durationOption('for', settings.options.for) ?? null;
  return onScope(settings, text, { isNew: true }, async (actor, region, scope) => {
    const summary = await suspensions.suspend(actor, region, scope, duration);
    if (settings.options.restored) await markRestored(actor, region);
    return summary;
  });
}

export function resume(settings: Settings, text?: string): Promise<number> {
  const all = text === undefined && settings.options.owner === undefined && (settings.options.all ?? false);
  return onScope(settings, text, { isNew: false }, (actor, region, scope) =>
    suspensions.resume(actor, region, scope, { all }),
  );
}

async function onScope(
  settings: Settings,
  text: string | undefined,
  how: { isNew: boolean },
  act: Act,
): Promise<number> {
  checkScope(settings, text);
  const { owner } = settings.options;
  const code =
    text === undefined || isGlob(text)
      ? await withCluster(settings, async (cluster) => {
          const ledgers = await readLedgers(cluster);
          if (text !== undefined && isNameOfJob(ledgers, text)) return null;
          const group = text !== undefined ? globGroup(settings, text) : owner !== undefined ? { owner } : {};
          return onRegions(settings, { actor: actorFor(settings, cluster), ledgers, group, ...how }, act);
        })
      : null;
  const query = { text: text ?? '', orUnmanaged: how.isNew };
  return code ?? onJob(settings, query, (actor, key) => act(actor, key.region, { job: key }));
}

function checkScope({ flags, options: { owner } }: Settings, text: string | undefined): void {
  const named = flags.owner === undefined ? 'DROVER_OWNER' : '--owner';
  const [one, another] = [text !== undefined && 'JOB', owner !== undefined && named, flags.all && '--all'].filter(
    Boolean,
  );
  if (another) throw new DroverError(`both ${one} and ${another} were given`, 'Give one.');
  // Someone who means one namespace must not get every job.
  if (text === undefined && flags.namespace !== undefined) {
    throw new DroverError('--namespace needs a JOB', "For every job of a namespace, give a glob such as 'shop/**'.");
  }
  if (owner !== undefined && !/^[\w.-]{1,64}$/.test(owner)) {
    throw new DroverError(`${named} is "${truncate(owner, 70)}"`, 'Give the name in a drover.toml.');
  }
}

function globGroup({ flags }: Settings, glob: string): Group {
  checkGlob(glob);
  if (glob.length > LONGEST_GLOB) throw new DroverError(`the glob is over ${LONGEST_GLOB} characters long`);
  if (flags.namespace === undefined) return { glob };
  throw new DroverError('--namespace has no effect on a glob', "Write the namespace into it, as in 'shop/*'.");
}

/** An id may itself hold a bracket or a star. */
function isNameOfJob({ byRegion }: Ledgers, text: string): boolean {
  const suspended = [...byRegion].flatMap(([region, ledger]) => {
    const control = ledger.control();
    return (isUnreadable(control) ? [] : control.suspensions).map((one) => ({ region, ...one }));
  });
  if (suspended.some(({ glob }) => glob === text)) return false;
  return [
    ...[...byRegion.values()].flatMap((ledger) => ledger.allRecords().map(({ key }) => key)),
    ...suspended.flatMap(({ region, job }) => (job ? { region, ...job } : [])),
  ].some((key) => spellings(key).includes(text));
}

/** Acts on the region that --region or the glob names, or on every region. One that fails does not stop the others. */
async function onRegions(
  { flags, options }: Settings,
  { actor, ledgers, group, isNew }: { actor: Actor; ledgers: Ledgers; group: Group; isNew: boolean },
  act: Act,
): Promise<number> {
  const { cluster } = actor;
  const [first = '', , third] = group.glob?.split('/') ?? [];
  const region = flags.region ?? (third !== undefined && ledgers.byRegion.has(first) ? first : undefined);
  if (region !== undefined) await cluster.requireRegions([region], '--region');
  const regions = region === undefined ? [...ledgers.byRegion.keys()] : [region];
  const isCounted = isNew && (group.glob ?? group.owner) !== undefined;
  const outcomes = await Promise.allSettled(
    regions.map(async (name) => {
      const summary = await act(actor, name, { job: null, ...group });
      if (!isCounted) return { region: name, summary };
      const members = membersOf(cluster.ledger(name), group);
      const count = members.length === 0 ? 'nothing' : countEntries(members);
      return { region: name, summary: `${summary}; it covers ${count} now`, covers: members.map(keyText) };
    }),
  );
  const done = outcomes.flatMap((one) => (one.status === 'fulfilled' ? [one.value] : []));
  if (options.json) printJson(null, [], { regions: done });
  else print(done.map(({ summary }) => oneLine(summary)).join('\n'));
  const undone = [
    ...outcomes.flatMap((one, index) =>
      one.status === 'rejected' ? [`region ${regions[index]}: ${describeError(one.reason)}`] : [],
    ),
    ...(region === undefined ? ledgers.failures.map((failure) => `${failure}; nothing was changed there`) : []),
  ];
  if (done.length > 0 && done.every(({ covers }) => covers?.length === 0)) warn(likelySlip(ledgers, group));
  if (undone.length > 0) throw new DroverError(undone.join('\n'));
  return 0;
}

function membersOf(ledger: Ledger, group: Group): JobKey[] {
  return suspensions.holdingsIn(ledger).flatMap(({ key, owner }) => (isInGroup(group, key, () => [owner]) ? key : []));
}

function likelySlip({ byRegion }: Ledgers, { glob, owner = '' }: Group): string {
  const what = glob === undefined ? `nothing belongs to the owner "${owner}"` : `no managed job matches "${glob}"`;
  const owners = [...byRegion.values()].flatMap(suspensions.holdingsIn).map((one) => one.owner ?? UNNAMED_OWNER);
  const guess = glob === undefined ? nearest(owner, new Set(owners.filter((name) => name !== owner))) : undefined;
  const hint = guess ? `Did you mean "${guess}"?` : '"drover status --all" lists what is managed.';
  return `${what}, so this holds back only what comes later. If it is a slip, resume it. ${hint}`;
}
