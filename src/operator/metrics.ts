/** Prometheus metrics. Labels are sources, regions and fixed words, never a job or a commit. See docs/operating.md. */
import { collectDefaultMetrics, Counter, Gauge, Histogram, Registry } from 'prom-client';
import type { RequestObserver } from '../nomad/client.js';
import type { TargetStatus } from './target-status.js';
import type { SourceMetrics } from './journal.js';

type Reading = (target: TargetStatus) => number | boolean;

const seconds = (time: string | null): number => (time === null ? 0 : Date.parse(time) / 1000);

const SOURCE_GAUGES: readonly (readonly [string, string, Reading])[] = [
  ['leader', 'Whether this process leads the source', ({ source }) => source.leader],
  ['rollouts_in_flight', 'Rollouts that hold a slot', ({ inFlight }) => inFlight],
  ['rollouts_queued', 'Rollouts that wait for a slot', ({ queued }) => queued],
  [
    'undelivered_statuses',
    'Commit statuses that the forge has yet to take',
    ({ source }) => source.undeliveredStatuses,
  ],
  ['undelivered_notifications', 'Messages that a target has yet to take', (one) => one.undeliveredNotifications],
  ['last_fetch_timestamp_seconds', 'When a fetch last worked', ({ source }) => seconds(source.fetchedAt)],
  ['last_pass_timestamp_seconds', 'When a pass last worked', ({ source }) => seconds(source.passedAt)],
  [
    'source_failing',
    'Whether the latest fetch or pass failed',
    ({ source }) => !!(source.fetchError ?? source.passError),
  ],
];

const JOB_GAUGES = [
  ['jobs', 'outcome'],
  ['jobs_drift', 'drift'],
  ['jobs_health', 'health'],
] as const;

const RESOURCE_GAUGES = [
  ['resources', 'outcome'],
  ['resources_drift', 'drift'],
] as const;

const QUICK = [0.005, 0.025, 0.1, 0.25, 1, 2.5, 10, 30];
const SLOW = [1, 5, 15, 30, 60, 120, 300, 900, 3600];

/** The cluster of the settings' top level has none. */
function labelFor(cluster: string | undefined): { cluster?: string } {
  return cluster === undefined ? {} : { cluster };
}

export class Metrics {
  private readonly registry = new Registry();
  private readonly fetches = this.counter('fetches', 'Fetches of a source', 'source', 'result');
  private readonly passes = this.counter('passes', 'Passes over a source', 'source', 'result');
  private readonly rollouts = this.counter('rollouts', 'Verdicts on rollouts', 'source', 'outcome');
  private readonly passTime = this.histogram('pass', 'How long a pass takes, rollouts aside', QUICK, 'source');
  private readonly rolloutTime = this.histogram('rollout', 'From queueing to a verdict', SLOW, 'source');
  private readonly requests = this.counter(
    'nomad_requests',
    'Calls to Nomad; 0 is no answer',
    'cluster',
    'region',
    'status',
  );
  private readonly requestTime = this.histogram(
    'nomad_request',
    'How long Nomad takes to answer',
    QUICK,
    'cluster',
    'region',
  );
  private readonly streams = this.gauge(
    'event_stream_up',
    "Whether a region's event stream is followed",
    'cluster',
    'region',
  );
  private readonly lastSeen = this.gauge(
    'last_seen_timestamp_seconds',
    'When a region was last read',
    'source',
    'region',
  );
  private readonly bySource = SOURCE_GAUGES.map(
    ([name, help, read]) => [this.gauge(name, help, 'source'), read] as const,
  );
  private readonly byJob = JOB_GAUGES.map(
    ([name, field]) => [this.gauge(name, `Jobs by ${field}`, 'source', 'region', field), field] as const,
  );

  private readonly byResource = RESOURCE_GAUGES.map(
    ([name, field]) =>
      [this.gauge(name, `Other resources by ${field}`, 'source', 'region', 'kind', field), field] as const,
  );

  constructor() {
    collectDefaultMetrics({ register: this.registry, eventLoopMonitoringPrecision: 100 });
  }

  requestsTo(cluster: string | undefined): RequestObserver {
    return ({ region, status, ms }) => {
      this.requests.inc({ ...labelFor(cluster), region, status });
      this.requestTime.observe({ ...labelFor(cluster), region }, ms / 1000);
    };
  }

  of(source: string): SourceMetrics {
    return {
      fetched: (result) => this.fetches.inc({ source, result }),
      passed: (result, time) => {
        this.passes.inc({ source, result });
        this.passTime.observe({ source }, time);
      },
      judged: (outcome, time) => {
        this.rollouts.inc({ source, outcome });
        this.rolloutTime.observe({ source }, time);
      },
    };
  }

  /** `streams` says whether each region's event stream is up. */
  async render(
    targets: readonly TargetStatus[],
    streams: readonly { readonly cluster: string | undefined; readonly region: string; readonly isUp: boolean }[],
  ): Promise<{ contentType: string; text: string }> {
    for (const { cluster, region, isUp } of streams) this.streams.set({ ...labelFor(cluster), region }, Number(isUp));
    const regions = new Set(streams.map(({ region }) => region));
    for (const [gauge] of [...this.byJob, ...this.byResource]) gauge.reset();
    for (const target of targets) {
      const of = { ...labelFor(target.source.cluster), source: target.source.name };
      for (const [region, at] of target.lastSeen) this.lastSeen.set({ ...of, region }, at / 1000);
      for (const [gauge, read] of this.bySource) gauge.set(of, Number(read(target)));
      for (const { kind, region: named, result, drift } of target.resources) {
        // A job file can name any region at all.
        const region = named !== null && regions.has(named) ? named : '';
        for (const [gauge, field] of kind ? this.byResource : this.byJob) {
          gauge.inc({
            ...of,
            region,
            ...(kind && { kind }),
            [field]: field === 'outcome' ? (result?.outcome ?? 'rolling') : drift[field],
          });
        }
      }
    }
    return { contentType: this.registry.contentType, text: await this.registry.metrics() };
  }

  private counter(name: string, help: string, ...labelNames: string[]): Counter {
    return new Counter({ name: `drover_${name}_total`, help, labelNames, registers: [this.registry] });
  }

  private gauge(name: string, help: string, ...labelNames: string[]): Gauge {
    return new Gauge({
      name: `drover_${name}`,
      help,
      labelNames: [...new Set(['cluster', ...labelNames])],
      registers: [this.registry],
    });
  }

  private histogram(name: string, help: string, buckets: number[], ...labelNames: string[]): Histogram {
    const registers = [this.registry];
    return new Histogram({ name: `drover_${name}_duration_seconds`, help, buckets, labelNames, registers });
  }
}
