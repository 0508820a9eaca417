import type { Settings } from '../../config/settings.js';
import { driftReport } from '../../decide/drift.js';
import { formatDrift } from '../../report/formats/index.js';
import { createSurveyor } from '../../wiring/pass.js';
import { withBoth } from '../context.js';
import { reportWriter } from '../output.js';

export function drift(settings: Settings, dir?: string): Promise<number> {
  const write = reportWriter(settings);
  return withBoth(settings, dir, async (cluster, snapshot) => {
    // It only reads, so it needs no leave to look at ACLs.
    const looking = { ...settings, options: { ...settings.options, 'allow-acl': true } };
    const survey = await createSurveyor(looking, cluster, { explain: true }).survey({ snapshot });
    const report = driftReport(survey, Date.now());
    await write((format, options) => formatDrift(report, format, options));
    const found = new Set(report.jobs.map((job) => job.drift));
    // A report with a hole in it must not pass for a whole one, whatever else it found.
    return found.has('unknown') ? 1 : [...found].some((kind) => kind !== 'in-sync') ? 2 : 0;
  });
}
