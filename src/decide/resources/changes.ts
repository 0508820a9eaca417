/** The differences between two versions of a resource, as they may be shown. */
import type { Value } from '../../model/project.js';
import type { PublicText } from '../../model/public-text.js';
import type { Change } from '../../model/report.js';
import type { Fields, Items } from '../../model/resource.js';
import { looksSecret, MASK, redact, SHOW_SECRETS } from '../../model/secrets.js';
import type { Shape } from '../../model/shapes.js';
import { formatDuration, nanosToMs } from '../../model/duration.js';
import { scrub } from '../../model/secret-shapes.js';

export interface Audience {
  /** The resource's file, now and at the commit that last wrote it. */
  readonly publicText: PublicText;
  /** False for a resource that is not this source's. */
  readonly showsLive: boolean;
  readonly showSecrets: boolean;
}

interface Leaf {
  readonly steps: readonly string[];
  /** The key of a map, which someone chose. */
  readonly key?: string;
  /** One for each item of a list. */
  readonly texts: readonly string[];
  readonly isText: boolean;
}

function leavesOf(fields: Fields, shape: Shape, above: readonly string[] = []): Leaf[] {
  return Object.entries(fields).flatMap(([name, value]): Leaf[] => {
    const { is = 'text', shape: inner = {} } = shape[name] ?? {};
    const steps = [...above, name];
    if (is === 'block') return leavesOf(value as Fields, inner, steps);
    if (is === 'blocks') {
      const blocks = value as Fields[];
      return blocks.flatMap((one, index) =>
        leavesOf(one, inner, [...above, blocks.length > 1 ? `${name} ${index + 1}` : name]),
      );
    }
    if (is === 'map')
      return Object.entries(value as Items).map(([key, text]) => ({ steps, key, texts: [text], isText: true }));
    const texts =
      is === 'duration' ? [formatDuration(nanosToMs(value as number))] : ([value].flat() as Value[]).map(String);
    return [{ steps, texts, isText: is === 'text' || is === 'texts' || is === 'names' }];
  });
}

/** Both sides are `comparable`. */
export function fieldChanges(before: Fields, after: Fields, shape: Shape, audience: Audience): Change[] {
  const { publicText, showsLive, showSecrets } = audience;
  const index = (fields: Fields): Map<string, Leaf> =>
    new Map(leavesOf(fields, shape).map((leaf) => [JSON.stringify([leaf.steps, leaf.key]), leaf]));
  const [olds, news] = [index(before), index(after)];
  const finish = (text: string): Change['path'] => (showSecrets ? redact(text, SHOW_SECRETS) : redact(scrub(text), []));
  const ofLive = (text: string, { isText }: Pick<Leaf, 'isText'>): string => {
    if (showSecrets || (showsLive && !isText)) return text;
    return showsLive ? text.replace(/^.*\S.*$/gm, (line) => (publicText.has(line) ? line : MASK)) : MASK;
  };
  return [...new Map([...news, ...olds])].flatMap(([name, { steps, key }]): Change[] => {
    const [old, now] = [olds.get(name), news.get(name)];
    if (old?.texts.join('\0') === now?.texts.join('\0')) return [];
    const label = key === undefined ? [] : [now ? key : ofLive(key, { isText: true })];
    const hides = !showSecrets && key !== undefined && looksSecret(key);
    return [
      {
        path: redact([...steps, ...label].join(' > '), []),
        kind: old && now ? 'edited' : old ? 'removed' : 'added',
        old: old ? finish(hides ? MASK : old.texts.map((text) => ofLive(text, old)).join(', ')) : null,
        new: now ? finish(hides ? MASK : now.texts.join(', ')) : null,
      },
    ];
  });
}

export function changedItems(before: Items, after: Items): string[] {
  const [olds, news] = [new Map(Object.entries(before)), new Map(Object.entries(after))];
  return [...new Set([...olds.keys(), ...news.keys()])].filter((name) => olds.get(name) !== news.get(name)).sort();
}

/** A Variable's values are never shown, not with `--show-secrets` either. */
export function itemChanges(before: Items, after: Items, { publicText, showSecrets }: Audience): Change[] {
  const masked = redact(MASK, []);
  return changedItems(before, after).map((name) => {
    const [had, has] = [Object.hasOwn(before, name), Object.hasOwn(after, name)];
    return {
      path: redact(`item ${has || showSecrets || publicText.has(name) ? JSON.stringify(name) : MASK}`, []),
      kind: had && has ? 'edited' : had ? 'removed' : 'added',
      old: had ? masked : null,
      new: has ? masked : null,
    };
  });
}
