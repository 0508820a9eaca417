/** What to do about resources that Git no longer has. They go after the jobs, and in the reverse of their order. */
import { keyText, type KindName } from '../../model/identity.js';
import type { Outcome } from '../../model/outcome.js';
import {
  areMany,
  doubtAboutPass,
  massDoubt,
  type PruneAction,
  type PruneContext,
  REMOVED,
  waitForConfirmation,
  waitForRelease,
} from '../prune.js';
import type { ResourceAssessment } from './assessment.js';

/** What must be gone before each kind can go, beside the jobs. */
const AFTER: Partial<Record<KindName, readonly KindName[]>> = {
  namespace: ['volume', 'variable'],
  'node-pool': ['volume'],
  'acl-role': ['acl-binding-rule'],
  'acl-policy': ['acl-binding-rule', 'acl-role'],
};

export interface Leaving {
  /** The jobs that Git no longer has and that may still run. */
  readonly jobs: readonly string[];
  /** Of a job or a resource that is being removed; null while that is under way. */
  outcomeOf(name: string): Outcome | null;
}

export type ResourcePrune = PruneAction & { readonly isUnderWay?: boolean };

/** By key as text. */
export function decideResourcePrunes(
  assessments: readonly ResourceAssessment[],
  context: PruneContext,
  leaving: Leaving,
): Map<string, ResourcePrune> {
  const orphans = assessments.filter(({ action }) => action.do === 'remove');
  if (orphans.length === 0) return new Map();
  const { count, managed } = tally(assessments, context);
  const aboutPass = doubtAboutPass(context);
  const decide = (orphan: ResourceAssessment): ResourcePrune => {
    const guard = aboutPass ?? massDoubt(orphan.record, count, { ...context, managed }, 'jobs and resources');
    const doubt =
      ownDoubt(orphan, context, leaving.jobs) ?? (guard && waitForConfirmation(orphan, REMOVED, guard, context));
    const first = [
      ...leaving.jobs,
      ...orphans.filter((other) => precedes(other, orphan)).map(({ key }) => keyText(key)),
    ];
    const left = first.filter((name) => leaving.outcomeOf(name) !== 'pruned');
    if (doubt || left.length === 0) return doubt ?? { do: 'prune' };
    const stuck = left.find((name) => leaving.outcomeOf(name) !== null);
    const why = `it waits until ${stuck ?? left[0]} is pruned`;
    return {
      ...waitForConfirmation(orphan, REMOVED, { why, needsPerson: false }, context),
      isUnderWay: stuck === undefined,
    };
  };
  return new Map(orphans.map((one) => [keyText(one.key), decide(one)]));
}

/** As `areManyJobs`. */
export function areManyResources(assessments: readonly ResourceAssessment[], context: PruneContext): boolean {
  const { count, managed } = tally(assessments, context);
  return areMany(count, { managed });
}

function tally(assessments: readonly ResourceAssessment[], context: PruneContext): { count: number; managed: number } {
  return {
    count: assessments.filter((one) => one.action.do === 'remove' && ownDoubt(one, context) === null).length,
    managed: context.managed + assessments.filter(({ desired, action }) => desired || action.do === 'remove').length,
  };
}

function precedes({ key: first }: ResourceAssessment, { key }: ResourceAssessment): boolean {
  return (AFTER[key.kind]?.includes(first.kind) ?? false) && (key.kind !== 'namespace' || first.namespace === key.id);
}

function ownDoubt(orphan: ResourceAssessment, context: PruneContext, leaving?: Leaving['jobs']): PruneAction | null {
  const { key, record, action } = orphan;
  if (action.do !== 'remove') return null;
  const { fate, needed } = action;
  if (record?.protect || needed !== null) return waitForRelease(orphan, needed ?? 'it is protected');
  if (fate.is === 'unproved' || fate.is === 'displaced') {
    return waitForConfirmation(orphan, 'not pruned', { why: fate.why, needsPerson: true }, context);
  }
  const holdsData = key.kind === 'volume' || key.kind === 'variable';
  // Without `leaving`, its users are taken to go too.
  const [user, ...more] = leaving ? action.users.filter((name) => !leaving.includes(name)) : [];
  const used = user && `it is still used by ${user}${more.length > 0 ? ` and ${more.length} more` : ''}`;
  const why = [holdsData && 'it holds data', used].filter(Boolean).join(', and ');
  return why ? waitForConfirmation(orphan, REMOVED, { why, needsPerson: true }, context) : null;
}
