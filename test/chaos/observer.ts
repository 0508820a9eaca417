// Keeps the record of what happens in Nomad.
import { eventually, idle, type Owner } from '../support/index.ts';
import { BYSTANDERS, idOf, regionsOf, SERVICES, subjectOf } from './cast.ts';
import type { Cluster } from './cluster.ts';
import { BARRIER, type NomadEvent, revisionOf } from './events.ts';
import type { Evidence } from './evidence.ts';
import { readMarks } from './marks.ts';
import { Recorder } from './recorder.ts';
import { Watcher } from './watcher.ts';
import {
  allocationsIn,
  collectionsIn,
  type HandMade,
  jobVersions,
  resourceVersions,
  smokesIn,
  startsIn,
} from './witness.ts';

type Observed = Pick<Evidence, 'versions' | 'allocations' | 'collections' | 'starts' | 'smokes' | 'running' | 'gaps'>;

export class Observer {
  readonly byHand: HandMade[] = [];
  private readonly recorders: Recorder[];
  private readonly watcher: Watcher;
  private barriers = 0;

  constructor(
    t: Owner,
    private readonly cluster: Cluster,
    private readonly marks: string,
  ) {
    const { eu, us, token } = cluster;
    // It starts on a server that gets killed, so that moving on is part of every campaign.
    const addresses = eu.map(({ address }) => address).toReversed();
    this.recorders = [new Recorder('eu', addresses, token), new Recorder('us', [us.address], token)];
    this.watcher = new Watcher({ eu: eu[0].address, us: us.address }, token);
    this.watcher.start();
    t.teardown(() => [...this.recorders, this.watcher].forEach((one) => one.stop()));
  }

  get events(): NomadEvent[] {
    return this.recorders.flatMap(({ events }) => events);
  }

  /** The newest event of this topic about a job. Faults aim by it. */
  latest<T extends NomadEvent['topic']>(topic: T, subject: string): Extract<NomadEvent, { topic: T }> | undefined {
    const { events } = this.recorders.find(({ region }) => subject.startsWith(region))!;
    return events.findLast((event) => event.topic === topic && event.subject === subject) as never;
  }

  /** The ids of all that Nomad has now, and has not stopped. */
  get live(): Set<string> {
    const isLive = new Map(this.watcher.sightings.map(({ subject, revision }) => [subject, revision !== undefined]));
    for (const one of this.events) if (one.topic === 'job') isLive.set(one.subject, !one.stopped && !one.deleted);
    return new Set([...isLive].filter(([, is]) => is).map(([subject]) => idOf(subject)));
  }

  /** The record reaches at least to the moment of this call. */
  async observe(services: string[]): Promise<Observed> {
    const [now, earlyMarks] = [Date.now(), readMarks(this.marks)];
    const running = await eventually(() => this.running(services), 'Nomad to list what runs');
    await Promise.all(this.recorders.map((recorder) => this.catchUp(recorder)));
    await eventually(() => this.watcher.hasSeen(now), 'the watcher to catch up');
    const [events, marks] = [this.events, readMarks(this.marks)];
    return {
      versions: [...jobVersions(events, marks, this.byHand), ...resourceVersions(this.watcher.sightings, marks)],
      allocations: allocationsIn(events),
      collections: collectionsIn(events),
      starts: startsIn(earlyMarks),
      smokes: smokesIn(earlyMarks),
      running,
      gaps: this.recorders.flatMap(({ gaps }) => gaps),
    };
  }

  private async running(ids: string[]): Promise<Evidence['running']> {
    const runningIn = async (id: string, region: string) => {
      const api = this.cluster.api(region);
      const allocations = await Promise.all((await api.running(id)).map((one) => api.get(`/v1/allocation/${one}`)));
      return [subjectOf(id, region), allocations.map(({ Job }) => revisionOf(Job))];
    };
    const services = [...ids.filter((id) => id in SERVICES), ...BYSTANDERS];
    return Object.fromEntries(
      await Promise.all(services.flatMap((id) => regionsOf(id).map((at) => runningIn(id, at)))),
    );
  }

  /** Makes an event, and waits for the recorder to get it. */
  private async catchUp(recorder: Recorder): Promise<void> {
    const register = () => this.cluster.api(recorder.region).run(idle(BARRIER, { version: ++this.barriers }));
    const { JobModifyIndex } = await eventually(register, 'Nomad to take a job');
    await eventually(() => recorder.index >= JobModifyIndex, 'the recorder to catch up');
  }
}
