import type { Settings } from '../../config/settings.js';
import { planReport } from '../../decide/plan.js';
import { OUTCOMES } from '../../model/outcome.js';
import type { PlanReport } from '../../model/report.js';
import { createSurveyor, reconcileOptions } from '../../operator/wiring.js';
import { formatPlan } from '../../report/formats/index.js';
import { withBoth } from '../context.js';
import { reportWriter } from '../output.js';

export function plan(settings: Settings, dir?: string): Promise<number> {
  const write = reportWriter(settings);
  const { allowMassPrune, ignoreWindows } = reconcileOptions(settings);
  return withBoth(settings, dir, async (cluster, snapshot) => {
    const survey = await createSurveyor(settings, cluster, { explain: true }).survey({ snapshot });
    const windows = ignoreWindows ? [] : survey.project.windows;
    const report = planReport(survey, {
      allowMassPrune,
      circumstances: (region) => ({ control: cluster.ledger(region).control(), windows, now: Date.now() }),
    });
    await write((format, options) => formatPlan(report, format, options));
    return exitCode(report, settings.options['exit-code'] ?? false);
  });
}

function exitCode({ jobs }: PlanReport, tellChanges: boolean): number {
  if (jobs.some(({ outcome }) => outcome !== null && OUTCOMES[outcome].exit === 1)) return 1;
  return tellChanges && jobs.some(({ action }) => action !== 'none') ? 2 : 0;
}
