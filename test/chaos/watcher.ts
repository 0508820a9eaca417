/* eslint-disable @typescript-eslint/no-explicit-any -- Nomad's replies are read as they come */
// Nomad sends no events for most resources, so these are watched with blocking queries.
import { setTimeout as sleep } from 'node:timers/promises';
import { PASSWORD, regionsOf, subjectOf, UNREAD_VARIABLES } from './cast.ts';
import type { Sighting } from './witness.ts';

/** Subject -> revision, for all that a reply holds. */
type Reading = (reply: any) => Record<string, string>;

/** The revision of a namespace, a pool or a policy is its description. */
function listOf(kind: string, ours: RegExp): Reading {
  return (list: any[]) =>
    Object.fromEntries(
      list.filter(({ Name }) => ours.test(Name)).map((one) => [subjectOf(`${kind}/${one.Name}`), one.Description]),
    );
}

export class Watcher {
  readonly sightings: Sighting[] = [];
  /** For each query, when it was last sent and then answered. */
  private readonly askedAt = new Map<string, number>();
  private stopped = false;

  constructor(
    private readonly addresses: Record<string, string>,
    private readonly token: string,
  ) {}

  start(): void {
    void this.watch(`${this.addresses.eu}/v1/namespaces`, listOf('namespace', /^shop$/));
    void this.watch(`${this.addresses.eu}/v1/node/pools`, listOf('node-pool', /^edge$/));
    void this.watch(`${this.addresses.eu}/v1/acl/policies`, listOf('acl-policy', /^team/));
    for (const id of [PASSWORD, ...UNREAD_VARIABLES]) {
      for (const region of regionsOf(id)) {
        const url = `${this.addresses[region]}/v1/var/${id.slice('variable/'.length)}`;
        void this.watch(url, (one) => (one ? { [subjectOf(id, region)]: one.Items.revision } : {}));
      }
    }
  }

  stop(): void {
    this.stopped = true;
  }

  /** Whether it has heard of all that happened up to `time`. */
  hasSeen(time: number): boolean {
    return [...this.askedAt.values()].every((at) => at >= time);
  }

  /** Each query is short. A change came after the last query that lacked it was sent, and so gets a close time. */
  private async watch(url: string, read: Reading): Promise<void> {
    this.askedAt.set(url, Date.now());
    for (let known: Record<string, string> = {}, index = '0'; !this.stopped;) {
      const asked = Date.now();
      try {
        const init = { headers: { 'X-Nomad-Token': this.token }, signal: AbortSignal.timeout(30_000) };
        const reply = await fetch(`${url}?index=${index}&wait=700ms`, init);
        const text = await reply.text();
        if (!reply.ok && reply.status !== 404) throw new Error(text);
        const now = read(reply.ok ? JSON.parse(text) : undefined);
        for (const subject of Object.keys({ ...known, ...now }).filter((one) => known[one] !== now[one])) {
          this.sightings.push({ subject, revision: now[subject], since: this.askedAt.get(url)!, at: Date.now() });
        }
        this.askedAt.set(url, asked);
        [known, index] = [now, reply.headers.get('x-nomad-index') ?? '0'];
        if (index === '0') await sleep(100);
      } catch {
        await sleep(50);
      }
    }
  }
}
