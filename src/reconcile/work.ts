import { asOutdated, type FullFinding } from '../decide/findings.js';
import type { Permit, Turn, Work } from '../kinds/kind.js';
import type { Surveyor } from './survey.js';

interface Request {
  readonly verb: 'apply' | 'watch';
  /** It is for the finding's `unfinished` spec. */
  readonly outdated: boolean;
  readonly turn: Turn;
  readonly permit: Permit;
}

/** Hands a finding to its kind. */
export function workFor(
  { kind, resources }: Surveyor,
  finding: FullFinding,
  { verb, outdated, turn, permit }: Request,
): Work {
  const { assessment, orphan, resource } = finding;
  if (orphan) return kind.remove(orphan.record, turn, permit);
  if (assessment) return kind[verb](outdated ? asOutdated(assessment) : assessment, turn, permit);
  if (!resources) throw new Error('a resource was found without its surveyor');
  const { record, action } = resource;
  return action.do === 'remove' && record
    ? resources.kind.remove(record, turn, permit)
    : resources.kind[verb](resource, turn, permit);
}
