// Turns Nomad's events, the sightings of resources, and the marks that tasks left on disk into evidence. Pure.
import { AUTO_REVERTING, idOf, isGood, PASSWORD, SMOKE_TEST, subjectOf } from './cast.ts';
import type { JobEvent, NomadEvent } from './events.ts';
import type { Allocation, Collection, Smoke, Start, Version } from './evidence.ts';
import type { Mark } from './marks.ts';

/** A change of a resource. The revision is undefined once it is deleted. */
export type Sighting = Pick<Version, 'subject' | 'revision' | 'since' | 'at'>;

/**
 * The version that a person's call to Nomad made, if it made one: the call enforced the version before it. Two calls at
 * the same moment can both pass that check, and then only the `index` in the reply tells which version it was.
 */
export type HandMade = Pick<JobEvent, 'subject' | 'created' | 'number' | 'revision' | 'stopped'> & { index?: number };

const nameOf = (one: Pick<JobEvent, 'subject' | 'created' | 'number'>) => `${one.subject} ${one.created} ${one.number}`;

function makerOf(event: JobEvent, byHand: HandMade[]): Version['made'] {
  // Only garbage collection deletes in batches. It can pick a stopped job, and delete it just after it was started again.
  if (event.deleted) return event.type === 'JobBatchDeregistered' ? 'hand' : 'purge';
  const isAtIndex = ({ subject, index }: HandMade) => index && subject === event.subject && index === event.index;
  const isThis = (one: HandMade) =>
    (nameOf(one) === nameOf(event) || isAtIndex(one)) &&
    one.revision === event.revision &&
    one.stopped === event.stopped;
  if (event.type === 'JobRegistered' && byHand.some(isThis)) return 'hand';
  if (event.stopped) return 'stop';
  if (event.type !== 'JobRegistered') return 'revert';
  return AUTO_REVERTING.includes(idOf(event.subject)) && !event.autoRevert ? 'restore' : 'register';
}

function versionOf(event: JobEvent, marks: Mark[], byHand: HandMade[]): Version {
  const { subject, number, revision, kind, submittedAt, at } = event;
  const made = makerOf(event, byHand);
  // Nomad's own revert keeps the time of the version that it copies.
  const version = { subject, number, made, since: made === 'revert' ? at : submittedAt, at };
  if (event.stopped || event.deleted) return { ...version, revision: undefined };
  if (kind === 'service') return { ...version, revision };
  if (kind === 'parameterized') return { ...version, revision, healthyAt: submittedAt };
  const isDone = (one: Mark) => one.what === 'done' && one.id === idOf(subject) && one.revision === revision;
  return { ...version, revision, healthyAt: marks.find((one) => isDone(one) && one.at >= submittedAt)?.at };
}

export function jobVersions(events: NomadEvent[], marks: Mark[], byHand: HandMade[]): Version[] {
  const versions = new Map<string, Version>();
  const movedAt = new Map<string, number>();
  const stopped = new Set<string>();
  for (const event of events) {
    if (event.topic === 'job') {
      const name = nameOf(event) + (event.deleted ? ' purged' : '');
      const isCollected = event.deleted && (event.kind === 'batch' || event.stopped);
      // Nomad cannot make a stop conditional, so two passes on one commit may both send it. The second stops nothing.
      const isStoppedAgain = event.stopped && stopped.has(nameOf({ ...event, number: event.number - 1 }));
      if (event.type === 'JobDeregistered') stopped.add(name);
      if (!isCollected && !isStoppedAgain && !versions.has(name)) versions.set(name, versionOf(event, marks, byHand));
    }
    const version = event.topic === 'deployment' && versions.get(nameOf(event));
    if (!version) continue;
    // The event of success carries no time, so that of the deployment's last step stands for it.
    if (event.movedAt) movedAt.set(nameOf(event), event.movedAt);
    if (event.status === 'successful') version.healthyAt ??= movedAt.get(nameOf(event)) ?? event.at;
    if (event.promoted) version.promoted = true;
    if (event.description.startsWith('Deployment marked as failed')) version.aborted = true;
  }
  return [...versions.values()];
}

export function resourceVersions(sightings: Sighting[], marks: Mark[]): Version[] {
  const values = sightings.filter(({ subject }) => subject === subjectOf(PASSWORD));
  return sightings.map((sighting) => {
    const { revision, since } = sighting;
    if (revision === undefined) return { ...sighting, made: 'stop' };
    if (revision.startsWith('hand')) return { ...sighting, made: 'hand' };
    // The first value is written before there is a reader.
    const place = values.indexOf(sighting);
    if (place < 1) return { ...sighting, made: 'register', healthyAt: since };
    const isUndo = !isGood(values[place - 1].revision ?? '') && revision === values[place - 2]?.revision;
    const read = marks.find((one) => one.what === 'read' && one.revision === revision && one.at >= since);
    return { ...sighting, made: isUndo ? 'restore' : 'register', healthyAt: read?.at };
  });
}

export function allocationsIn(events: NomadEvent[]): Allocation[] {
  const allocations = new Map<string, Allocation>();
  for (const event of events) {
    if (event.topic !== 'allocation') continue;
    const { id, subject, status, migrates, createdAt, at } = event;
    const allocation = allocations.get(id) ?? { subject, at: createdAt };
    allocations.set(id, allocation);
    if (status !== 'pending' && status !== 'running') allocation.endedAt ??= at;
    if (migrates || status === 'lost' || status === 'failed') allocation.cutAt ??= at;
  }
  return [...allocations.values()];
}

export function collectionsIn(events: NomadEvent[]): Collection[] {
  const collections = events.filter((one) => one.topic === 'job' && one.type === 'JobBatchDeregistered');
  return collections.map(({ subject, at, raftIndex }) => {
    const [region] = subject.split('/');
    const later = events.find((one) => one.raftIndex >= raftIndex + 100 && one.subject.startsWith(region));
    return { subject, at, forgottenAt: later?.at };
  });
}

export function startsIn(marks: Mark[]): Start[] {
  const starts = marks.filter(({ id, what }) => what === 'start' && id !== SMOKE_TEST);
  return starts.map(({ id, region, revision, at }) => ({ subject: subjectOf(id, region), revision, at }));
}

/** In place of a revision, the smoke test writes down the number of the version that it was told to test. */
export function smokesIn(marks: Mark[]): Smoke[] {
  const own = marks.filter(({ id }) => id === SMOKE_TEST);
  return own
    .filter(({ what }) => what === 'start')
    .map(({ revision, allocation, at }) => {
      const passed = own.find((one) => one.what === 'done' && one.allocation === allocation);
      return { number: Number(revision), at, passedAt: passed?.at };
    });
}
