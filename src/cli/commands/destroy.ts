import { readLedgers } from '../../cluster/lookup.js';
import { durationOption, type Settings } from '../../config/settings.js';
import { type Destroyed, destroyPreview, previewsOf } from '../../control/destroy.js';
import { DroverError } from '../../model/errors.js';
import { sameRepository } from '../../model/identity.js';
import { entryLabel } from '../../model/report.js';
import { oneLine } from '../../model/text.js';
import { withBoth } from '../context.js';
import { print, printJson, warn } from '../output.js';

export function destroy(settings: Settings, dir?: string): Promise<number> {
  const age = durationOption('previews-older-than', settings.options['previews-older-than']);
  if ((age === undefined) === (settings.options.preview === undefined))
    throw new DroverError(
      'destroy needs either --preview or --previews-older-than',
      'It destroys nothing but previews.',
    );
  return withBoth(settings, dir, async (cluster, { source }) => {
    const { byRegion, failures } = await readLedgers(cluster);
    const ledgers = [...byRegion.values()];
    // What happened lately may be written only in the region that was not read.
    if (age !== undefined && failures[0]) throw new DroverError(failures[0], 'Nothing was destroyed.');
    const known = previewsOf(ledgers, source);
    const previews = [...known]
      .filter(([id, at]) => (age === undefined ? id === source.preview : cluster.nomad.now() - at > age))
      .map(([id]) => id);
    const elsewhere = ledgers
      .flatMap((ledger) => ledger.heads())
      .find(
        (head) =>
          head.source.preview !== undefined &&
          head.source.preview === source.preview &&
          sameRepository(head.source, source),
      );
    if (previews.length === 0 && elsewhere)
      throw new DroverError(
        `this folder has no preview "${source.preview}", but "${elsewhere.source.path || '.'}" has`,
        'Name that folder if you mean it.',
      );
    const results: Destroyed[] = [];
    for (const preview of previews) results.push(...(await destroyPreview(cluster, ledgers, { ...source, preview })));
    failures.forEach(warn);
    const others = known.size > 0 ? ` This folder has: ${[...known.keys()].sort().join(', ')}.` : '';
    if (settings.options.json) printJson(null, results, { previews });
    else if (previews.length === 0)
      print(`No preview to destroy in the ledger of namespace "${cluster.settings.ledgerNamespace}".${others}`);
    else
      print(
        [
          ...results.map((one) => oneLine(`${entryLabel(one)}: ${one.summary}`)),
          `Previews: ${previews.join(', ')}`,
        ].join('\n'),
      );
    return failures.length > 0 || results.some(({ outcome }) => outcome !== 'pruned') ? 1 : 0;
  });
}
