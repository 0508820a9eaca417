/** Finds the jobs whose templates may read a Variable, whoever manages them. */
import type { Cluster } from '../../cluster/cluster.js';
import type { Affected } from '../../decide/resources/assessment.js';
import { mayRead, names, type Template, templatesOf, usesAny } from '../../decide/resources/readers.js';
import { readable } from '../../ledger/ledger.js';
import { type JobKey, keyText } from '../../model/identity.js';
import type { JobStub } from '../../model/live.js';
import { isNomadError } from '../../nomad/errors.js';
import { listJobs, readJob } from '../../nomad/jobs.js';
import { memoize } from '../../render/memory.js';

export interface Reader extends Affected {
  /** One of its templates names the Variable. */
  readonly isCertain: boolean;
}

interface Known {
  readonly index: number;
  readonly templates: Promise<readonly Template[]>;
}

export class Readers {
  /** For each region, by key as text. Each version of a job is read once. */
  private readonly known = new Map<string, Map<string, Known>>();
  private readonly visible = new Map<string, Promise<unknown>>();

  constructor(private readonly cluster: Cluster) {}

  /** `items` are those that change, if that is known. Throws if the token may not see the jobs of the namespace. */
  async of(variable: JobKey, items: readonly string[] | null): Promise<Reader[]> {
    const { region } = variable;
    const [stubs] = await Promise.all([this.cluster.listJobs(region), this.requireSight(variable)]);
    const known = memoize(this.known, region, () => new Map<string, Known>());
    for (const name of known.keys()) if (!stubs.has(name)) known.delete(name);
    const readers = [...stubs]
      .filter(([, stub]) => hasTasks(stub))
      .map(async ([name, stub]): Promise<Reader[]> => {
        const key = { region, namespace: stub.Namespace, id: stub.ID };
        const all = await this.templatesOf(key, stub, known).catch((error: unknown) => {
          known.delete(name);
          if (isNomadError(error, 'forbidden') && key.namespace !== variable.namespace) return [];
          throw error;
        });
        const templates = all.filter((one) => mayRead(one, key, variable));
        if (templates.length === 0) return [];
        const naming = templates.filter((one) => names(one, key, variable));
        const restarts =
          stub.Status === 'running' && naming.some((one) => one.reacts && (!items || usesAny(one, items)));
        const file = readable(this.cluster.ledger(region).record(key))?.file ?? '';
        return [{ key, file, restarts, isCertain: naming.length > 0 }];
      });
    return (await Promise.all(readers)).flat();
  }

  private templatesOf(key: JobKey, stub: JobStub, known: Map<string, Known>): Promise<readonly Template[]> {
    const before = known.get(keyText(key));
    if (before?.index === stub.JobModifyIndex) return before.templates;
    const templates = readJob(this.cluster.nomad, key).then((job) => (job ? templatesOf(job) : []));
    known.set(keyText(key), { index: stub.JobModifyIndex, templates });
    return templates;
  }

  /** The list of all namespaces leaves out those that the token may not see, and the list of one is refused out loud. */
  private requireSight({ region, namespace }: JobKey): Promise<unknown> {
    const place = `${region}/${namespace}`;
    return memoize(this.visible, place, () =>
      listJobs(this.cluster.nomad, region, namespace, '~').finally(() =>
        setTimeout(() => this.visible.delete(place), 5000).unref(),
      ),
    );
  }
}

function hasTasks({ Stop, Periodic, ParameterizedJob, Type, Status }: JobStub): boolean {
  return !Stop && !Periodic && !ParameterizedJob && !(Type.endsWith('batch') && Status === 'dead');
}
