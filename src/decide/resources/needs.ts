/** Which of Git's resources a job or another resource uses, and so waits for. */
import { type JobKey, keyText, type KindName } from '../../model/identity.js';
import { groupsOf, type Job } from '../../model/job.js';
import type { Project } from '../../model/project.js';
import type { DesiredResource, Fields } from '../../model/resource.js';
import type { Prerequisite } from '../order.js';
import type { ResourceAssessment } from './assessment.js';
import { mayRead, templatesOf } from './readers.js';

type Use = readonly [kind: KindName, name: unknown];

/** The resources that Git wants, or that a broken file had. */
export class Catalog {
  private readonly byName = new Map<string, ResourceAssessment[]>();
  private readonly variables: ResourceAssessment[] = [];
  private readonly attached: ResourceAssessment[] = [];

  /** `replicated`: with ACLs, one namespace, pool or ACL object serves every region. */
  constructor(
    assessments: readonly ResourceAssessment[],
    private readonly replicated: boolean,
  ) {
    for (const one of assessments) {
      if (!one.desired && one.action.do !== 'report') continue;
      const { kind, namespace, id } = one.key;
      const name = `${kind} ${namespace} ${kind === 'volume' ? id.replace(/@[\da-f]{1,8}$|\[\d+\]$/g, '') : id}`;
      this.byName.set(name, [...(this.byName.get(name) ?? []), one]);
      if (kind === 'variable') this.variables.push(one);
      if (one.desired?.declaration.fields['job_acl'] && kind === 'acl-policy') this.attached.push(one);
    }
  }

  get isEmpty(): boolean {
    return this.byName.size === 0;
  }

  find({ region, namespace }: Omit<JobKey, 'id'>, [kind, name]: Use): ResourceAssessment[] {
    const all = this.byName.get(`${kind} ${kind === 'volume' ? namespace : ''} ${String(name)}`) ?? [];
    const here = all.filter(({ key }) => key.region === region);
    return here.length > 0 || kind === 'volume' || !this.replicated ? here : all;
  }

  usedByJob(key: JobKey, job: Job): ResourceAssessment[] {
    const volumes = groupsOf(job).flatMap(({ Volumes }) => Object.values(Volumes ?? {}));
    const uses: Use[] = [
      ['namespace', key.namespace],
      ['node-pool', job['NodePool']],
      ...volumes.map(({ Source }): Use => ['volume', Source]),
    ];
    const templates = templatesOf(job);
    const isAttached = ({ desired }: ResourceAssessment): boolean => {
      const { namespace, job_id: id } = desired?.declaration.fields['job_acl'] as Fields;
      return namespace === key.namespace && (id || key.id) === key.id;
    };
    return [
      ...uses.flatMap((use) => this.find(key, use)),
      ...this.attached.filter(isAttached),
      ...(templates.length > 0 ? this.variables : []).filter((one) =>
        templates.some((it) => mayRead(it, key, one.key)),
      ),
    ];
  }

  /** A change to a Variable restarts its readers, so it goes by their stages. One reader decides, so that there is no cycle. */
  earlierStages({ key, action, readers }: ResourceAssessment, project: Pick<Project, 'settingsFor'>): Prerequisite[] {
    if (readers.length === 0 || (action.do === 'apply' && action.cause === 'heal')) return [];
    const copies = this.variables.filter((one) => one.key.id === key.id && one.key.namespace === key.namespace);
    const files = copies.flatMap((one) => one.readers.flatMap(({ file }) => file || [])).sort();
    const stages = files.map((file) => project.settingsFor(file).stages).find((one) => one !== null) ?? [];
    const earlier = stages
      .slice(
        0,
        Math.max(
          0,
          stages.findIndex((regions) => regions.includes(key.region)),
        ),
      )
      .flat();
    return copies
      .filter((one) => earlier.includes(one.key.region))
      .map((one) => ({ name: keyText(one.key), relation: 'earlier stage' }));
  }

  usedBy({ key, declaration: { fields } }: DesiredResource): ResourceAssessment[] {
    const uses: Partial<Record<KindName, Use[]>> = {
      variable: [['namespace', key.namespace]],
      volume: [
        ['namespace', key.namespace],
        ['node-pool', fields['node_pool']],
      ],
      'acl-role': [fields['policies']].flat().map((name) => ['acl-policy', name]),
      'acl-binding-rule': [[fields['bind_type'] === 'role' ? 'acl-role' : 'acl-policy', fields['bind_name']]],
    };
    return (uses[key.kind] ?? []).flatMap((use) => this.find(key, use));
  }
}

/** A heal puts back what ran before, so it waits only for what Nomad does not have. */
export function asPrerequisites(used: readonly ResourceAssessment[], { heals }: { heals: boolean }): Prerequisite[] {
  const awaited = heals ? used.filter(({ sight }) => sight?.live === null) : used;
  return [...new Set(awaited.map(({ key }) => keyText(key)))].map((name) => ({ name, relation: 'dependency' }));
}
