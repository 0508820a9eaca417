/**
 * Which of several operators leads one source. It only saves work: safety rests on intents and compare-and-set.
 *
 * The leader rewrites a variable in every region that answers, so the loss of a region changes nothing. A rival counts
 * as gone once its variable has stood still for its lease time, by the observer's own monotonic clock. No timestamps
 * are compared.
 */
import { randomUUID } from 'node:crypto';
import * as z from 'zod/mini';
import type { Endpoint, NomadSettings } from '../model/endpoint.js';
import { isUnreadable } from '../model/record.js';
import { NomadClient } from '../nomad/client.js';
import { isNomadError } from '../nomad/errors.js';
import { atMost } from '../timing/timers.js';
import type { Codec } from './codec.js';
import { ROOT } from './paths.js';
import { Store } from './store.js';

const ROUNDS_PER_LEASE = 5;
/** However long the lease, standbys want their news. */
const LONGEST_ROUND = 2000;
/** A leader that cannot renew stops this far into its lease, well before a rival starts. */
const TRUSTED_SHARE = 0.8;

const claim = z.object({ id: z.string(), instance: z.string(), ttl: z.number(), news: z.string(), count: z.number() });
type Claim = z.infer<typeof claim>;

const CLAIM: Codec<Claim> = {
  format: 1,
  noun: 'lease',
  repair: 'It expires by itself.',
  parse: (data) => claim.parse(data),
};

/** No renewal may queue behind the reads of a large pass, or wait for a lost answer until the lease is over. */
export function clientForLeases({ endpoint, byRegion }: NomadSettings, ttl: number): NomadClient {
  const brisk = (one: Endpoint): Endpoint => ({ ...one, timeout: Math.min(one.timeout, ttl * 0.4) });
  const own = Object.entries(byRegion).map(([region, one]) => [region, brisk(one)] as const);
  return new NomadClient({ endpoint: brisk(endpoint), byRegion: Object.fromEntries(own) });
}

export interface LeaseOptions {
  /** From `clientForLeases`. */
  readonly nomad: NomadClient;
  readonly namespace: string;
  /** The last part of the variable's path. */
  readonly name: string;
  readonly instance: string;
  readonly ttl: number;
  /** Sorted, so that every contender tries them in the same order. */
  regions(): readonly string[];
  /** Goes out with each renewal, and tells standbys that there is something new to read. */
  news(): string;
  /** `leading`, `leader` or `error` is not what it was. */
  changed(): void;
}

/** The lease in one region. */
class Seat {
  /** Why the last call failed. */
  error: unknown;
  answers = false;
  call: Promise<unknown> | undefined;
  private index = 0;
  private movedAt = 0;

  constructor(
    readonly store: Store,
    private readonly path: string,
  ) {}

  get claim(): Claim | null {
    const { value } = this.store.peek(this.path, CLAIM);
    return isUnreadable(value) ? null : value;
  }

  /** When it is free for `id`, on the monotonic clock. One that cannot be read gets the observer's own lease time. */
  freeAt(id: string, ttl: number): number {
    return this.index === 0 || this.claim?.id === id ? 0 : this.movedAt + (this.claim?.ttl ?? ttl);
  }

  async read(): Promise<void> {
    this.note((await this.store.read(this.path, CLAIM)).index);
  }

  /** False if someone else got in first. Null gives the seat up. */
  async write(value: Claim | null): Promise<boolean> {
    try {
      this.note((await this.store.write(this.path, CLAIM, value, this.index)).index);
      return true;
    } catch (error) {
      if (!isNomadError(error, 'conflict')) throw error;
      await this.read();
      return false;
    }
  }

  /** Makes one call at a time, and waits at most `patience` for it. One that takes longer counts once it has ended. */
  async attempt(work: () => Promise<unknown>, patience: number): Promise<void> {
    if (this.call) return;
    this.call = work()
      .then(
        () => ([this.answers, this.error] = [true, undefined]),
        (error: unknown) => ([this.answers, this.error] = [false, error]),
      )
      .finally(() => (this.call = undefined));
    const ended = this.call.then(() => true);
    if (!(await atMost(patience, ended))) this.answers = false;
  }

  private note(index: number): void {
    if (index !== this.index) [this.index, this.movedAt] = [index, performance.now()];
  }
}

export class Lease {
  leading = false;
  /** Why no region can be asked or written; undefined while one can. */
  error: unknown;
  private readonly id = randomUUID();
  private readonly seats = new Map<string, Seat>();
  private count = 0;
  private trustedUntil = 0;
  private told = '';
  private round: Promise<void> | undefined;
  private next: NodeJS.Timeout | undefined;
  private lapse: NodeJS.Timeout | undefined;
  private closed = false;

  constructor(private readonly options: LeaseOptions) {}

  /** The holder as last seen, this process included. */
  get leader(): Pick<Claim, 'instance' | 'news'> | null {
    if (this.leading) return { instance: this.options.instance, news: '' };
    return this.answering().find((seat) => !this.isFree(seat))?.claim ?? null;
  }

  /** The first region that answers. */
  get region(): string | undefined {
    return this.answering()[0]?.store.region;
  }

  /** Renews or contends now, and from then on by itself. Never rejects. */
  look(): Promise<void> {
    if (this.closed) return Promise.resolve();
    clearTimeout(this.next);
    return (this.round ??= (this.leading ? this.renew() : this.contend()).then(() => {
      this.round = undefined;
      if (this.closed) return;
      this.tell();
      this.next = setTimeout(() => void this.look(), this.pause());
    }));
  }

  /** Stops, and frees the seats that it holds, so that a standby need not wait. Never rejects. */
  async release(): Promise<void> {
    this.closed = true;
    this.leading = false;
    clearTimeout(this.next);
    clearTimeout(this.lapse);
    const free = async (seat: Seat): Promise<void> => {
      await seat.call;
      if (seat.claim?.id === this.id) await seat.write(null);
    };
    await Promise.allSettled([...this.seats.values()].filter(({ answers }) => answers).map(free));
  }

  private async contend(): Promise<void> {
    await this.everywhere((seat) => seat.read());
    const seats = this.answering();
    if (seats.every((seat) => this.isFree(seat))) {
      // The first region that answers settles a race.
      for (const seat of seats) {
        await seat.attempt(() => this.take(seat), this.patience);
        if (seat.answers) break;
      }
    }
    this.noteError();
    if (this.closed || this.trustedUntil <= performance.now() || this.isOutranked()) return;
    this.leading = true;
    this.tell();
    await this.renew();
  }

  private async renew(): Promise<void> {
    await this.everywhere(async (seat) => {
      if (!this.isFree(seat)) await seat.read();
      // A write whose reply was lost makes the next one conflict with it.
      if (this.isFree(seat) && !(await this.take(seat)) && this.isFree(seat)) await this.take(seat);
    });
    this.noteError();
    if (this.isOutranked()) this.stepDown();
  }

  private async take(seat: Seat): Promise<boolean> {
    const { instance, ttl, news } = this.options;
    const sentAt = performance.now();
    if (this.closed || !(await seat.write({ id: this.id, instance, ttl, news: news(), count: ++this.count })))
      return false;
    this.trustedUntil = Math.max(this.trustedUntil, sentAt + ttl * TRUSTED_SHARE);
    clearTimeout(this.lapse);
    if (!this.closed) this.lapse = setTimeout(() => this.stepDown(), this.trustedUntil - performance.now());
    return true;
  }

  /** Two can lead while regions cannot reach each other. When they meet, the holder of the first region stays. */
  private isOutranked(): boolean {
    const [first] = this.answering();
    return first !== undefined && !this.isFree(first);
  }

  private stepDown(): void {
    [this.leading, this.trustedUntil] = [false, 0];
    this.tell();
  }

  /** A region that failed last time is asked again, and waited for only if no other answers. */
  private async everywhere(work: (seat: Seat) => Promise<unknown>): Promise<void> {
    const canSkip = this.answering().length > 0;
    const patienceWith = (seat: Seat): number => (canSkip && !seat.answers ? 0 : this.patience);
    await Promise.all(this.allSeats().map((seat) => seat.attempt(() => work(seat), patienceWith(seat))));
  }

  private get patience(): number {
    return this.options.ttl / 3;
  }

  private pause(): number {
    const { ttl } = this.options;
    const freeIn = Math.max(0, ...this.answering().map((seat) => seat.freeAt(this.id, ttl))) - performance.now();
    return Math.min(ttl / ROUNDS_PER_LEASE, LONGEST_ROUND, this.leading || freeIn <= 0 ? Infinity : freeIn + 1);
  }

  private isFree(seat: Seat): boolean {
    return seat.freeAt(this.id, this.options.ttl) <= performance.now();
  }

  private allSeats(): Seat[] {
    const { nomad, namespace, name } = this.options;
    return this.options.regions().map((region) => {
      const seat = this.seats.get(region) ?? new Seat(new Store(nomad, region, namespace), `${ROOT}leases/${name}`);
      this.seats.set(region, seat);
      return seat;
    });
  }

  private answering(): Seat[] {
    return this.allSeats().filter(({ answers }) => answers);
  }

  private noteError(): void {
    this.error = this.answering().length > 0 ? undefined : this.allSeats().find(({ error }) => error)?.error;
  }

  private tell(): void {
    const { leading, leader, error } = this;
    const state = JSON.stringify([leading, leader?.instance, leader?.news, error === undefined]);
    if (state === this.told || this.closed) return;
    this.told = state;
    this.options.changed();
  }
}
