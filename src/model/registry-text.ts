/**
 * What Nomad and Drover say of a job can quote any part of it. For a job of a registry's pack, whose text is not public,
 * a wider audience gets only Drover's own plain words.
 */
import { isInRegistry } from './pack.js';

const ELSEWHERE = "could quote the pack's registry, and is only in Drover's own output";
/** A sentence names a part of a job in quotes, in a path, or after a colon. */
const PLAIN = /^[A-Za-z\d ,;.()'-]*$/;

type Fields = Readonly<Record<string, unknown>>;

/** `isCleared` tells the sentences that are known to be public, or that have a stand-in of their own. */
export function withoutRegistryText<T>(value: T, isCleared: (sentence: string) => boolean): T {
  const visit = (inner: unknown): unknown => {
    if (typeof inner !== 'object' || inner === null) return inner;
    const fields = inner as Fields;
    const { file } = (fields['entry'] ?? fields) as Fields;
    const own = typeof file === 'string' && isInRegistry(file) ? cleared(fields, isCleared) : fields;
    const changed = Object.entries(own).flatMap(([name, field]) => {
      const next = visit(field);
      return next === field ? [] : [[name, next] as const];
    });
    if (changed.length === 0) return own;
    return Object.assign(Array.isArray(own) ? [...(own as unknown[])] : { ...own }, Object.fromEntries(changed));
  };
  return visit(value) as T;
}

function cleared(fields: Fields, isCleared: (sentence: string) => boolean): Fields {
  const { outcome, action, drift } = (fields['result'] ?? fields) as Fields;
  const state = [outcome, action, drift].find((word) => typeof word === 'string') ?? 'deploying';
  const sentence = (text: string): string => {
    if (PLAIN.test(text) || isCleared(text)) return text;
    const [lead = ''] = text.split(': ', 1);
    return `${PLAIN.test(lead) ? lead : state}: the rest ${ELSEWHERE}`;
  };
  const clear = (name: string, field: unknown): unknown => {
    if (typeof field === 'string') return name === 'summary' || name === 'headline' ? sentence(field) : field;
    if (!Array.isArray(field) || field.length === 0) return field;
    if (name === 'warnings' || name === 'unplaceable') return [`a warning ${ELSEWHERE}`];
    return name === 'reasons' ? [] : field;
  };
  return Object.fromEntries(Object.entries(fields).map(([name, field]) => [name, clear(name, field)]));
}
