/** The rollouts of specs that Git has moved on from. Their verdicts are no entry's result, and are news all the same. */
import type { EventEmitter } from 'node:events';
import { isWithin } from '../decide/confinement.js';
import type { Entry } from '../decide/entry.js';
import { claimOn } from '../decide/ownership.js';
import { describeStray, isStray, isUnderWay } from '../decide/strays.js';
import type { Survey } from '../decide/survey.js';
import type { Turn } from '../kinds/kind.js';
import { readable } from '../ledger/ledger.js';
import { type JobKey, keyText } from '../model/identity.js';
import { isGood } from '../model/outcome.js';
import type { JobRecord } from '../model/record.js';
import type { JobResult } from '../model/report.js';
import type { Events } from './events.js';
import type { Gatekeeper } from './gatekeeper.js';
import type { RolloutQueue } from './queue.js';
import type { Surveyor } from './survey.js';
import { type News, runWork } from './work.js';

export class Strays {
  /** The last word on each that has not gone well, by key as text. */
  readonly failures = new Map<string, JobResult>();
  private survey: Survey | undefined;
  private left = new Set<JobRecord>();

  constructor(
    private readonly surveyor: Surveyor,
    private readonly queue: RolloutQueue,
    private readonly gatekeeper: Gatekeeper,
    private readonly events: EventEmitter<Events>,
  ) {}

  /** Takes up those that no entry follows, once in a pass, or again if other work cuts in. Each promise lasts until a first word, and may give a warning. */
  follow(survey: Survey, entries: ReadonlyMap<string, Entry>): Promise<string | null>[] {
    const { cluster, options } = this.surveyor;
    if (survey !== this.survey) {
      const open = survey.reachable.flatMap((region) => cluster.ledger(region).records().filter(isUnderWay));
      const own = open.filter((one) => claimOn(one, survey.owner) === 'ours' && isWithin(one.key, options.namespaces));
      [this.survey, this.left] = [survey, new Set(own)];
    }
    return [...this.left]
      .filter((one) => isStray(one, entries.get(keyText(one.key)), survey) && !this.queue.has(one.key))
      .map((stray) => new Promise((resolve) => this.start(stray, resolve)));
  }

  hear(key: JobKey, news: News): void {
    if (key.kind || news.type !== 'verdict') return;
    const { result, stderrTail } = news;
    this.failures.delete(keyText(key));
    if (!result || result.outcome === 'superseded') return;
    if (!isGood(result.outcome)) this.failures.set(keyText(key), result);
    const record = readable(this.surveyor.cluster.ledger(key.region).record(key));
    this.events.emit('result', result, stderrTail);
    if (record?.rollout.cause !== 'found') this.events.emit('applied', result, 'resume', record);
  }

  private start(stray: JobRecord, answer: (warning: string | null) => void): void {
    const [{ key }, { left }] = [stray, this];
    left.delete(stray);
    const work = async (turn: Turn): Promise<void> => {
      const request = { verb: 'apply', outdated: true, stray, turn, permit: this.gatekeeper.permit(key, 0) } as const;
      const said = new Set<string | null>();
      for await (const news of runWork(this.surveyor, stray, request)) {
        this.hear(key, news);
        const text = news.type === 'progress' ? describeStray(key, news.progress) : null;
        if (text !== null && !said.has(text)) this.events.emit('notice', text);
        said.add(text);
        if (news.type === 'verdict' && news.result) answer(null);
        if (news.type === 'ended' && 'result' in news.ending) answer(`${keyText(key)}: ${news.ending.result.summary}`);
      }
      if (turn.signal.aborted) left.add(stray);
    };
    void this.queue.run(key, work).then(() => answer(null));
  }
}
