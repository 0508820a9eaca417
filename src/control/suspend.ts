/** `suspend` and `resume`. */
import { type Ledger, readable } from '../ledger/ledger.js';
import {
  covers,
  isInForce,
  isSameScope,
  type Owners,
  recordedOwner,
  resumeCommand,
  type Scope,
  scopeName,
  scopeText,
  type Suspension,
} from '../model/control.js';
import { formatTime } from '../model/duration.js';
import { DroverError } from '../model/errors.js';
import { type JobKey, keyText } from '../model/identity.js';
import { type Happening, isUnreadable, remember } from '../model/record.js';
import { keyOfEntry } from '../model/report.js';
import { type Actor, happeningOf } from './actor.js';

/** A variable holds 64 KiB. */
const MOST_SUSPENSIONS = 100;

export async function suspend(actor: Actor, region: string, scope: Scope, duration: number | null): Promise<string> {
  const { cluster, asker } = actor;
  const { job } = scope;
  const at = cluster.nomad.now();
  const suspension = {
    ...scope,
    job: job && { ...(job.kind && { kind: job.kind }), namespace: job.namespace, id: job.id },
    at,
    until: duration && at + duration,
    ...asker,
  };
  const summary = `suspended${job ? '' : ` ${scopeText(scope, region)}`}${suspension.until ? ` until ${formatTime(suspension.until)}` : ''}`;
  await changeSuspensions(
    cluster.ledger(region),
    { scope, happening: happeningOf(actor, 'suspend', summary) },
    (standing) => {
      const others = standing.filter((one) => !isSameScope(one, scope));
      if (others.length < MOST_SUSPENSIONS || scopeName(scope) === 'region') return [...others, suspension];
      throw new DroverError(
        `region ${region} already has ${MOST_SUSPENSIONS} suspensions`,
        'Suspend the region, or resume some jobs.',
      );
    },
  );
  return summary;
}

/** Lifts the suspension of exactly that scope. `all` lifts every other too, and mends a damaged list. */
export async function resume(actor: Actor, region: string, scope: Scope, { all }: { all: boolean }): Promise<string> {
  const { cluster } = actor;
  const ledger = cluster.ledger(region);
  const control = await ledger.readControl();
  const standing = isUnreadable(control)
    ? []
    : control.suspensions.filter((one) => isInForce(one, cluster.nomad.now()));
  const stays = (one: Suspension): boolean => !all && !isSameScope(one, scope);
  const left = standing.filter(stays);
  const isLifted = left.length < standing.length;
  const summary = scope.job ? 'resumed' : `resumed ${scopeText(scope, region)}`;
  if (isLifted || isUnreadable(control)) {
    const happening = happeningOf(actor, 'resume', summary);
    await changeSuspensions(ledger, { scope, happening, mend: all }, (others) => others.filter(stays));
  }
  if (isUnreadable(control)) return `${summary}, and emptied its damaged list of suspensions`;
  const idle = scope.job ? 'it was not suspended' : `${scopeText(scope, region)} was not suspended`;
  const rest = remarksOn(ledger, scope, left, isLifted);
  // That would contradict what follows.
  const isInGroup = scope.job && rest.some((remark) => remark.startsWith(STILL_COVERED));
  return [isLifted ? summary : isInGroup ? 'it has no suspension of its own' : idle, ...rest].join('; ');
}

const STILL_COVERED = 'it is still suspended';

/** What someone who resumes `scope` must know of the suspensions that are `left`. */
function remarksOn(ledger: Ledger, scope: Scope, left: readonly Suspension[], isLifted: boolean): string[] {
  const { region } = ledger.store;
  const owners = ownersIn(ledger);
  const key = scope.job && { region, ...scope.job };
  const remarks = left.flatMap((one) => {
    const until = `until ${resumeCommand(one, region)}`;
    if (one.job || (key && !covers(one, key, owners))) return [];
    if (scopeName(one) !== 'region')
      return key
        ? `${STILL_COVERED} with ${scopeText(one, region)}, ${until}`
        : `${scopeText(one, region)} stays suspended, ${until}`;
    return key && !isLifted ? `its region still is, ${until}` : `region ${region} is still suspended`;
  });
  const singles = key ? 0 : left.filter(({ job }) => job && covers(scope, { region, ...job }, owners)).length;
  if (singles === 0) return remarks;
  return [
    ...remarks,
    `${singles} of its jobs ${singles === 1 ? 'stays' : 'stay'} suspended, until "drover resume --all"`,
  ];
}

/** All that the ledger knows of, with who owns it. What waits for its first rollout is only in a head. */
export function holdingsIn(ledger: Ledger): { key: JobKey; owner: string | null }[] {
  return [
    ...ledger.allRecords().flatMap((record) => recordedOwner(record).map((owner) => ({ key: record.key, owner }))),
    ...ledger.heads().flatMap(({ owner, standing }) =>
      standing.results.flatMap((result) => {
        const key = keyOfEntry(result);
        const isNew =
          key?.region === ledger.store.region && recordedOwner(readable(ledger.anyRecord(key))).length === 0;
        return isNew ? { key, owner } : [];
      }),
    ),
  ];
}

function ownersIn(ledger: Ledger): Owners {
  let holdings: ReturnType<typeof holdingsIn> | undefined;
  return (key) =>
    (holdings ??= holdingsIn(ledger)).flatMap((one) => (keyText(one.key) === keyText(key) ? [one.owner] : []));
}

async function changeSuspensions(
  ledger: Ledger,
  { scope, happening, mend = false }: { scope: Scope; happening: Happening; mend?: boolean },
  change: (standing: readonly Suspension[]) => Suspension[],
): Promise<void> {
  const { region } = ledger.store;
  const { job, ...group } = scope;
  const before = await ledger.readControl();
  // Writing over a damaged list would lift suspensions that nobody can see any more.
  if (isUnreadable(before) && !mend) throw new DroverError(before.unreadable);
  await ledger.updateControl((control) => ({
    ...control,
    suspensions: change(control.suspensions.filter((one) => isInForce(one, happening.at))),
    history: job ? control.history : remember(control.history, { ...happening, ...group }),
    pokedAt: happening.at,
  }));
  if (!job || isUnreadable((await ledger.readAnyRecord({ region, ...job })).value)) return;
  await ledger.remember({ region, ...job }, happening);
}
