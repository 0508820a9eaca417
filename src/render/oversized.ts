import { decodeText } from '../model/text.js';
import { LIMITS } from './limits.js';

/** A little more than a job file may have, so that a text with CRLF mostly still passes that limit once it is decoded. */
const START_BYTES = LIMITS.fileBytes * 1.125;

/** The start of a file that is too large to be a job, which shows whether to refuse it. Undefined for any other. */
export function startOfOversized(bytes: Uint8Array | undefined): string | undefined {
  if (!bytes || bytes.length <= START_BYTES) return undefined;
  const start = decodeText(bytes.subarray(0, START_BYTES));
  return Buffer.byteLength(start) > LIMITS.fileBytes ? start : undefined;
}
