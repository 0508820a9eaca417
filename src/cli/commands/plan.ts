import { ownersFor } from '../../cluster/lookup.js';
import type { Settings } from '../../config/settings.js';
import type { Cluster } from '../../cluster/cluster.js';
import { type Assessment, beginsChecks } from '../../decide/assessment.js';
import { type Trial, tryChecks } from '../../kinds/job/try-checks.js';
import { keyText } from '../../model/identity.js';
import { plural } from '../../model/text.js';
import { planReport } from '../../decide/plan.js';
import { OUTCOMES } from '../../model/outcome.js';
import type { PlanReport } from '../../model/report.js';
import { withhold } from '../../model/withheld.js';
import { detectCi } from '../../report/forges/ci.js';
import { formatPlan } from '../../report/formats/index.js';
import { createSurveyor, reconcileOptions } from '../../wiring/pass.js';
import { withBoth } from '../context.js';
import { reportWriter } from '../output.js';
import { MergePlanner } from '../plan-merge.js';

export function plan(settings: Settings, dir?: string): Promise<number> {
  const write = reportWriter(settings);
  const { allowMassPrune, ignoreWindows } = reconcileOptions(settings);
  return withBoth(settings, dir, async (cluster, snapshot) => {
    const isWatched = settings.options.comment !== undefined || settings.env.GITHUB_STEP_SUMMARY;
    const audience = isWatched ? await (await import('../plan-comment.js')).openAudience(settings, snapshot) : null;
    const surveyor = createSurveyor(settings, cluster, { explain: true });
    const isPullRequest = settings.options.comment !== undefined || detectCi(settings.env).pullRequest !== null;
    const merge = new MergePlanner(snapshot, { isPullRequest });
    const survey = await surveyor.survey({ snapshot, instead: merge.merged }).catch(async (error: unknown) => {
      await audience?.showFailure(error);
      throw error;
    });
    const coming = [...survey.assessments, ...survey.unselected].map(({ desired }) => desired);
    const warnings = new Map<string, string[]>();
    const windows = ignoreWindows ? [] : survey.project.windows;
    const owners = ownersFor(cluster, survey.owner.name);
    const assessments = await Promise.all(
      survey.assessments.map((one) => withChecksTried(cluster, one, { coming, warnings })),
    );
    const report = planReport(
      { ...survey, assessments, warnings: [...merge.warnings, ...survey.warnings, ...summarized(warnings)] },
      {
        allowMassPrune,
        conditions: (region) => ({
          control: cluster.ledger(region).control(),
          owners,
          windows,
          now: cluster.nomad.now(),
        }),
      },
    );
    await write((format, options) => formatPlan(report, format, options));
    await audience?.show(withhold(report, survey.withheld), survey.uncommitted.length === 0);
    return exitCode(report, { tellChanges: settings.options['exit-code'] ?? false });
  });
}

/** A sync would refuse a change whose query is malformed. `warnings` gets each problem, with the jobs that have it. */
async function withChecksTried(
  cluster: Cluster,
  assessment: Assessment,
  { coming, warnings }: { coming: Trial['coming']; warnings: Map<string, string[]> },
): Promise<Assessment> {
  const { desired } = assessment;
  if (desired.settings.verify.length === 0) return assessment;
  const problems = await tryChecks(cluster, desired, { live: true, coming }).catch(() => []);
  for (const { words } of problems) warnings.set(words, [...(warnings.get(words) ?? []), keyText(desired.key)].sort());
  const malformed = beginsChecks(assessment) && problems.find(({ isMalformed }) => isMalformed);
  return malformed
    ? { ...assessment, action: { do: 'report', outcome: 'invalid', summary: malformed.words } }
    : assessment;
}

function summarized(warnings: ReadonlyMap<string, readonly string[]>): string[] {
  return [...warnings]
    .map(
      ([words, [first, ...more]]) =>
        `${first}${more.length > 0 ? ` and ${plural(more.length, 'more job')}` : ''}, ${words}`,
    )
    .sort();
}

function exitCode({ jobs }: PlanReport, { tellChanges }: { tellChanges: boolean }): number {
  if (jobs.some(({ outcome }) => outcome !== null && OUTCOMES[outcome].exit === 1)) return 1;
  return tellChanges && jobs.some(({ action }) => action !== 'none') ? 2 : 0;
}
