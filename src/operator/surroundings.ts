import type { OperatorSettings, SourceSettings } from '../config/settings-operator.js';
import type { NomadClient } from '../nomad/client.js';
import type { Cluster } from '../cluster/cluster.js';
import type { NotifyTarget } from '../report/notify/post.js';
import type { Log } from './log.js';
import type { Metrics } from './metrics.js';

/** What the parts that serve one source are given by the process around them. */
export interface Surroundings {
  readonly operator: OperatorSettings;
  readonly source: SourceSettings;
  readonly targets: readonly NotifyTarget[];
  readonly instance: string;
  readonly cluster: Cluster;
  readonly leaseClient: NomadClient;
  readonly log: Log;
  readonly metrics: Metrics;
  /** What the API shows of this source may have changed. */
  changed(): void;
  /** A setting has turned out to be wrong. It ends the process. */
  giveUp(error: unknown): void;
}
