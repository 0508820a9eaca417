import { jobMatcher } from '../../config/select.js';
import { durationOption, type Settings } from '../../config/settings.js';
import { driftReport } from '../../decide/drift.js';
import { Definitions } from '../../environments/definitions.js';
import { prove } from '../../environments/proof.js';
import { folderName, isAmong, requireOneValue, usesOf } from '../../environments/uses.js';
import { DroverError } from '../../model/errors.js';
import { keyText, sameRepository } from '../../model/identity.js';
import { entryLabel } from '../../model/report.js';
import type { Snapshot } from '../../model/snapshot.js';
import { oneLine } from '../../model/text.js';
import { settingsOfFolder } from '../../wiring/folder-settings.js';
import { createSurveyor } from '../../wiring/pass.js';
import { withBoth } from '../context.js';
import { setValues, type Values } from '../set-values.js';
import { listed } from './set.js';

export function advance(settings: Settings, from = '', to = '', ...rest: (string | undefined)[]): Promise<number> {
  const names = [...new Set(rest.flatMap((name) => name ?? []))];
  if (names.some((name) => name.includes('=')))
    throw new DroverError('advance takes the names of variables, and no values', 'Use "drover set" for a value.');
  const soaked = durationOption('soaked', settings.options.soaked) ?? 0;
  const origin = settingsOfFolder(settings, from);
  return setValues(settingsOfFolder(settings, to), to, (base) => provenValues(origin, { from, base, names, soaked }));
}

/** `base` has the files, and is of the folder that the values go to. */
function provenValues(
  settings: Settings,
  { from, base, names, soaked }: { from: string; base: Snapshot; names: readonly string[]; soaked: number },
): Promise<Values> {
  return withBoth(settings, from, async (cluster, { source }) => {
    if (!sameRepository(source, base.source) || source.path === base.source.path)
      throw new DroverError('FROM and TO must be two folders of one checkout', 'Check their paths.');
    const snapshot = { ...base, source };
    // Only a render shows which variables a pack's template reads.
    const survey = await createSurveyor(settings, cluster, { explain: false }).survey({ snapshot, fresh: true });
    const { only } = settings.options;
    const rendering = { jobs: survey.assessments.map(({ desired }) => desired), problems: survey.problems, packs: [] };
    const environment = {
      definitions: await Definitions.in(snapshot),
      rendering,
      selects: only ? jobMatcher(only) : null,
    };
    const [values, users] = [new Map<string, string>(), new Set<string>()];
    for (const name of names) {
      const uses = await usesOf(environment, name);
      values.set(name, requireOneValue(uses, name));
      if (!uses.some(({ user }) => isAmong(name, user.asked)))
        throw new DroverError(
          `not advanced: no job in ${folderName(snapshot)} reads "${name}"`,
          'Use "drover set" if you mean it.',
        );
      for (const { user } of uses) users.add(entryLabel(user.entry));
    }
    const witnesses = driftReport(survey, Date.now()).jobs.flatMap((drift) => {
      const assessment = survey.assessments.find(({ desired }) => keyText(desired.key) === entryLabel(drift));
      return assessment && users.has(entryLabel(drift)) ? { assessment, drift } : [];
    });
    const evidence = (await prove(cluster.nomad, witnesses, soaked)).map((line) => `- ${oneLine(line)}\n`);
    const subject = `Advance ${listed(values)} from ${folderName(snapshot)} to ${folderName(base)}`;
    return { values, message: `${subject}\n\nIn ${folderName(snapshot)}:\n${evidence.join('')}` };
  });
}
