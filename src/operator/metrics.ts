/** Prometheus metrics. Labels are sources, regions and fixed words, never a job or a commit. See docs/operating.md. */
import { collectDefaultMetrics, Counter, Gauge, Histogram, Registry } from 'prom-client';
import type { RequestObserver } from '../nomad/client.js';
import type { JobView, SourceView } from './facade.js';

export interface SourceReadings {
  readonly view: SourceView;
  readonly inFlight: number;
  readonly waiting: number;
  readonly undeliveredNotifications: number;
  /** Epoch milliseconds, by region. */
  readonly lastSeen: ReadonlyMap<string, number>;
}

export interface Readings {
  readonly sources: readonly SourceReadings[];
  readonly jobs: readonly JobView[];
  /** Whether each region's event stream is up. */
  readonly streams: ReadonlyMap<string, boolean>;
}

type Reading = (source: SourceReadings) => number | boolean;

const seconds = (time: string | null): number => (time === null ? 0 : Date.parse(time) / 1000);

const SOURCE_GAUGES: readonly (readonly [string, string, Reading])[] = [
  ['leader', 'Whether this process leads the source', ({ view }) => view.leader],
  ['rollouts_in_flight', 'Rollouts that hold a slot', ({ inFlight }) => inFlight],
  ['rollouts_queued', 'Rollouts that wait for a slot', ({ waiting }) => waiting],
  ['undelivered_statuses', 'Commit statuses that the forge has yet to take', ({ view }) => view.undeliveredStatuses],
  ['undelivered_notifications', 'Messages that a target has yet to take', (one) => one.undeliveredNotifications],
  ['last_fetch_timestamp_seconds', 'When a fetch last worked', ({ view }) => seconds(view.fetchedAt)],
  ['last_pass_timestamp_seconds', 'When a pass last worked', ({ view }) => seconds(view.passedAt)],
  ['source_failing', 'Whether the latest fetch or pass failed', ({ view }) => !!(view.fetchError ?? view.passError)],
];

const JOB_GAUGES = [
  ['jobs', 'outcome'],
  ['jobs_drift', 'drift'],
  ['jobs_health', 'health'],
] as const;

const QUICK = [0.005, 0.025, 0.1, 0.25, 1, 2.5, 10, 30];
const SLOW = [1, 5, 15, 30, 60, 120, 300, 900, 3600];

export class Metrics {
  private readonly registry = new Registry();
  readonly fetches = this.counter('fetches', 'Fetches of a source', 'source', 'result');
  readonly passes = this.counter('passes', 'Passes over a source', 'source', 'result');
  readonly rollouts = this.counter('rollouts', 'Verdicts on rollouts', 'source', 'outcome');
  readonly passTime = this.histogram('pass', 'How long a pass takes, rollouts aside', QUICK, 'source');
  readonly rolloutTime = this.histogram('rollout', 'From queueing to a verdict', SLOW, 'source');
  private readonly requests = this.counter('nomad_requests', 'Calls to Nomad; 0 is no answer', 'region', 'status');
  private readonly requestTime = this.histogram('nomad_request', 'How long Nomad takes to answer', QUICK, 'region');
  private readonly streams = this.gauge('event_stream_up', "Whether a region's event stream is followed", 'region');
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

  constructor() {
    collectDefaultMetrics({ register: this.registry, eventLoopMonitoringPrecision: 100 });
  }

  readonly noteRequest: RequestObserver = ({ region, status, ms }) => {
    this.requests.inc({ region, status });
    this.requestTime.observe({ region }, ms / 1000);
  };

  async render({ sources, jobs, streams }: Readings): Promise<{ contentType: string; text: string }> {
    for (const [region, up] of streams) this.streams.set({ region }, Number(up));
    for (const { view, lastSeen } of sources) {
      for (const [region, at] of lastSeen) this.lastSeen.set({ source: view.name, region }, at / 1000);
    }
    for (const [gauge, read] of this.bySource) {
      for (const source of sources) gauge.set({ source: source.view.name }, Number(read(source)));
    }
    for (const [gauge, field] of this.byJob) {
      gauge.reset();
      for (const job of jobs) {
        // A job file can name any region at all.
        const region = job.region !== null && streams.has(job.region) ? job.region : '';
        gauge.inc({ source: job.source, region, [field]: field === 'outcome' && job.rolling ? 'rolling' : job[field] });
      }
    }
    return { contentType: this.registry.contentType, text: await this.registry.metrics() };
  }

  private counter(name: string, help: string, ...labelNames: string[]): Counter {
    return new Counter({ name: `drover_${name}_total`, help, labelNames, registers: [this.registry] });
  }

  private gauge(name: string, help: string, ...labelNames: string[]): Gauge {
    return new Gauge({ name: `drover_${name}`, help, labelNames, registers: [this.registry] });
  }

  private histogram(name: string, help: string, buckets: number[], ...labelNames: string[]): Histogram {
    const registers = [this.registry];
    return new Histogram({ name: `drover_${name}_duration_seconds`, help, buckets, labelNames, registers });
  }
}
