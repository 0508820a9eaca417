/** The operator as one person may see it. Every page, count and search is made from this, and so knows of nothing else. */
import type { ResourceStatus } from '../model/status.js';
import type { Facade, OperatorState } from '../operator/facade.js';
import type { TargetStatus } from '../operator/target-status.js';
import { atMost } from '../timing/timers.js';
import type { Person } from './people.js';
import { authorize, type Principal } from './principal.js';
import { placeOf, Sight } from './sight.js';

/** A region that does not answer delays a page no longer. */
const PATIENCE = 3000;

const placesIn = new WeakMap<readonly ResourceStatus[], readonly string[]>();
const made = new WeakMap<Person, { readonly answers: string; readonly facade: Facade }>();

export async function facadeFor(principal: Principal, operator: Facade): Promise<Facade> {
  if (principal.is !== 'person') return operator;
  const { person } = principal;
  const { regions } = operator.state();
  const places = new Set(ownTargets(operator, person).flatMap((target) => placesOf(target, regions)));
  const rights = new Map<string, boolean>();
  const ask = async (place: string): Promise<void> => {
    const [region = '', namespace = ''] = place.split('/');
    rights.set(place, await authorize(principal, 'read', { cluster: person.cluster, region, namespace }));
  };
  await atMost(PATIENCE, Promise.allSettled([...places].map(ask)));
  const granted = [...places].filter((place) => rights.get(place));
  const unsure = [
    ...new Set([...places].filter((place) => !rights.has(place)).map((place) => place.replace(/\/.*/, ''))),
  ];
  const [answers, before] = [JSON.stringify([granted, unsure, places.size]), made.get(person)];
  if (before?.answers === answers) return before.facade;
  const sight = new Sight({ granted: new Set(granted), places, regions, isManagement: person.holder.isManagement });
  const facade = scoped(operator, person, { sight, unsure });
  made.set(person, { answers, facade });
  return facade;
}

function ownTargets(operator: Facade, { cluster }: Person): TargetStatus[] {
  return operator.targets().filter(({ source }) => source.cluster === cluster);
}

function placesOf({ resources, namespaces = [] }: TargetStatus, regions: readonly string[]): readonly string[] {
  const used = placesIn.get(resources) ?? [...new Set(resources.flatMap((one) => placeOf(one) ?? []))];
  placesIn.set(resources, used);
  // A broken file can name any region.
  const known = used.filter((place) => regions.includes(place.replace(/\/.*/, '')));
  return [...known, ...regions.flatMap((region) => namespaces.map((name) => `${region}/${name}`))];
}

function scoped(operator: Facade, person: Person, { sight, unsure }: { sight: Sight; unsure: string[] }): Facade {
  const sighted = (name: string): TargetStatus[] =>
    ownTargets(operator, person).filter((one) => one.source.name === name && sight.target(one) !== null);
  return {
    state: () => stateFor(operator.state(), unsure),
    targets: () => ownTargets(operator, person).flatMap((one) => sight.target(one) ?? []),
    job: (key) => {
      // One that was refused for its namespace may have the key of another team's job.
      if (!sight.showsLine({ key })) return { record: null, history: [], nomadAddress: null };
      const stored = operator.job(key);
      return { ...stored, history: sight.cleared(stored.history) };
    },
    commits: (start) =>
      operator.commits(start).flatMap((one) => sighted(one.source).map((target) => sight.commit(one, target))),
    trail: (name) => {
      const [target] = sighted(name);
      return (target && operator.trail(name)?.then((trail) => sight.trail(trail, target))) ?? null;
    },
    activity: (most, shows = () => true) =>
      sight.cleared(
        operator.activity(most, (line) => line.cluster === person.cluster && sight.showsLine(line) && shows(line)),
      ),
    // A route's guard has authorized these for the job at hand.
    failedOutput: (key, showSecrets) => operator.failedOutput(key, showSecrets),
    images: (key, version) => operator.images(key, version),
    actor: (asker, key) => operator.actor(asker, key),
    syncNow: () => operator.syncNow(),
    pushed: (push) => operator.pushed(push),
    metrics: () => operator.metrics(),
  };
}

/** Why an operator is not ready can name any job. */
function stateFor(state: OperatorState, unsure: readonly string[]): OperatorState {
  if (unsure.length === 0)
    return { ...state, notReady: state.notReady && 'its log says why, to those who may read that' };
  const notReady = `your rights in region ${unsure.join(', ')} could not be checked, so no job there is shown`;
  return { ...state, ready: false, notReady };
}
