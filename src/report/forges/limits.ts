import { createHash } from 'node:crypto';
import type { CommitStatus } from '../../model/report.js';
import { oneLine, truncate } from '../../model/text.js';

/** The tightest limits among the forges apply to all, so that a status reads the same everywhere. */
export const DESCRIPTION_LIMIT = 140;
const CONTEXT_LIMIT = 255;
const URL_LIMIT = 255;

/** GitHub refuses code points above U+FFFF. */
function plain(text: string): string {
  return oneLine(text.replace(/[\ud800-\udfff\u{10000}-\u{10ffff}]/gu, ''));
}

export function fitDescription(text: string, limit = DESCRIPTION_LIMIT): string {
  return truncate(plain(text.slice(0, 1000)), limit);
}

/** A context that had to be altered ends in a hash of the whole, so that two jobs never come to share one. */
export function fitContext(context: string): string {
  const cleaned = plain(context);
  if (cleaned === context && context.length <= CONTEXT_LIMIT) return context;
  return `${cleaned.slice(0, CONTEXT_LIMIT - 9)}~${createHash('sha256').update(context).digest('hex').slice(0, 8)}`;
}

/** A link that a forge would refuse is left out: the verdict matters more. */
export function fitUrl(url: string | null): string | null {
  if (url === null || !URL.canParse(url)) return null;
  const { href, protocol, username, password } = new URL(url);
  return /^https?:$/.test(protocol) && !username && !password && href.length <= URL_LIMIT ? href : null;
}

/** The status as every forge takes it. */
export function fitStatus(status: CommitStatus): CommitStatus {
  return {
    ...status,
    context: fitContext(status.context),
    description: fitDescription(status.description),
    targetUrl: fitUrl(status.targetUrl),
  };
}
