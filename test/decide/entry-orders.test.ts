// Drives entries and the real queue with events in random orders, against a model in which a job is only "which spec runs".
import { setImmediate as settle } from 'node:timers/promises';
import test from 'ava';
import fc from 'fast-check';
import { awaitsLook, type Entry, isWaiting, resultOf as resultOfEntry } from '../../src/decide/entry.ts';
import { newEntry, next } from '../../src/decide/transitions.ts';
import { RolloutQueue } from '../../src/reconcile/queue.ts';
import { finding, resultOf, SUSPENDED } from './entry-samples.ts';

const MOVES = [
  'push',
  'remove',
  'survey',
  'touch',
  'suspend',
  'gate',
  'gate',
  'deliver',
  'deliver',
  'finish',
  'finish',
  'stale',
  'setback',
] as const;
type Move = readonly [(typeof MOVES)[number], number];

class Model {
  readonly faults: string[] = [];
  readonly queue = new RolloutQueue();
  readonly jobs = ['a', 'b', 'c'].map((id) => ({
    key: { region: 'eu', namespace: 'default', id },
    /** Git's spec, the last survey's, and the one that runs. Null is no job. */
    git: 'v0' as string | null,
    wanted: 'v0' as string | null,
    live: null as string | null,
    suspended: false,
    entry: newEntry(finding('v0', 'apply'), { once: false }) as Entry,
    reported: '',
    /** Its run, once that has a slot. */
    end: undefined as ((how: string) => void) | undefined,
  }));
  /** Looks that have read their job, and have yet to reach its entry. */
  readonly inFlight: (() => void)[] = [];
  private surveying = false;
  private tick = 0;
  private now = 0;

  constructor(private readonly limit: number) {
    this.queue.setLimits({ overall: limit, perRegion: null });
  }

  async make([move, pick]: Move) {
    const job = this.jobs[pick % this.jobs.length];
    if (move === 'push' || move === 'remove') job.git = move === 'push' ? `v${pick % 4}` : null;
    else if (move === 'survey') this.survey();
    else if (move === 'touch') this.look(job);
    else if (move === 'suspend') job.suspended = !job.suspended;
    else if (move === 'deliver') this.inFlight.splice(pick % (this.inFlight.length || 1), 1)[0]?.();
    else if (move === 'gate') this.gate();
    else job.end?.(move);
    await settle();
    if (this.jobs.filter(({ end }) => end).length > this.limit) this.faults.push('the limit was passed');
  }

  private found(spec: string | null, live: string | null) {
    const result = resultOf(spec === null ? 'pruned' : 'deployed', `is ${spec}`);
    return spec === live ? finding(spec, 'none', { result }) : finding(spec, spec === null ? 'remove' : 'apply');
  }

  private survey() {
    if (this.surveying) return;
    const [tick, read] = [++this.tick, this.jobs.map(({ git, live }) => [git, live])];
    this.surveying = true;
    this.inFlight.push(() => {
      this.surveying = false;
      for (const [index, job] of this.jobs.entries()) {
        job.wanted = read[index][0];
        this.send(job, { type: 'surveyed', finding: this.found(job.wanted, read[index][1]), tick });
      }
    });
  }

  private look(job) {
    const [tick, { wanted, live }] = [++this.tick, job];
    this.inFlight.push(() =>
      job.wanted === wanted
        ? this.send(job, { type: 'looked', finding: this.found(wanted, live), tick })
        : this.look(job),
    );
  }

  private gate() {
    this.now += 200_000;
    for (const job of this.jobs.filter(({ entry }) => entry.lookedAt > 0 && isWaiting(entry))) {
      this.send(job, { type: 'gated', block: job.suspended ? SUSPENDED : null, tick: ++this.tick });
    }
  }

  private send(job, event) {
    const wasRunning = job.entry.state.is === 'running';
    const { entry, effects } = next(job.entry, event, this.now);
    job.entry = entry;
    for (const effect of effects) {
      if (effect.do === 'start' && (wasRunning || job.wanted === job.live))
        this.faults.push(`${job.key.id} started twice`);
      if (effect.do === 'start') this.start(job, effect.run);
      if (effect.do === 'abort') this.queue.cancel(job.key);
      if (effect.do === 'look') this.look(job);
      if (effect.do === 'report') job.reported = effect.result.summary;
    }
  }

  private start(job, run: number) {
    const spec = job.entry.finding.spec?.specHash ?? null;
    if (spec !== job.wanted) this.faults.push(`${job.key.id} started a spec that Git had moved on from`);
    void this.queue.run(job.key, async (turn) => {
      const how = await turn.acquire().then(
        () => new Promise((end) => turn.signal.addEventListener('abort', (job.end = end))),
        () => undefined,
      );
      job.end = undefined;
      if (turn.signal.aborted) return;
      if (how === 'finish') {
        job.live = spec;
        const result = resultOf(spec === null ? 'pruned' : 'deployed', `is ${spec}`);
        this.send(job, { type: 'verdict', run, result, stderrTail: [], tick: ++this.tick });
        if (spec === job.wanted && job.reported !== result.summary) this.faults.push(`${job.key.id} lost a result`);
      }
      const ending = { ended: how === 'finish' ? 'recorded' : how, result: resultOf('unknown') };
      this.send(job, { type: 'ended', run, ending, jitter: 0, tick: ++this.tick });
    });
  }
}

async function play(limit: number, moves: Move[]): Promise<string[]> {
  const model = new Model(limit);
  for (const move of [['survey', 0], ['deliver', 0], ...moves] as Move[]) await model.make(move);
  // Then all goes well, and one more pass is made.
  for (const job of model.jobs) job.suspended = false;
  const drain = async () => {
    while (model.inFlight.length > 0) await model.make(['deliver', 0]);
  };
  await drain();
  await model.make(['survey', 0]);
  for (let round = 0; round < 6; round++) {
    await drain();
    for (const move of [
      ['gate', 0],
      ['finish', 0],
      ['finish', 1],
      ['finish', 2],
    ] as Move[])
      await model.make(move);
  }
  await drain();
  const unsettled = model.jobs.filter(({ entry, git, live, reported }) => {
    const isOver = entry.state.is === 'settled' && entry.outdated === null && !awaitsLook(entry);
    return !isOver || live !== git || reported !== `is ${git}` || resultOfEntry(entry)?.summary !== reported;
  });
  const slots = model.queue.inFlight + model.queue.waiting === 0 ? [] : ['a slot was never given back'];
  return [...model.faults, ...unsettled.map(({ key }) => `${key.id} did not settle`), ...slots];
}

test('no rollout starts twice, no result is lost, every entry settles, and the limit on slots holds', async (t) => {
  const moves = fc.array(fc.tuple(fc.constantFrom(...MOVES), fc.nat(11)), { maxLength: 80, size: 'max' });
  const property = fc.asyncProperty(fc.integer({ min: 1, max: 3 }), moves, async (limit, some) => {
    const faults = await play(limit, some);
    if (faults.length > 0) throw new Error(faults.join('; '));
  });
  await t.notThrowsAsync(fc.assert(property, { seed: 12, numRuns: Number(process.env.DROVER_TEST_RUNS ?? 500) }));
});
