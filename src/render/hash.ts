import { hash } from 'node:crypto';
import type { Job } from '../model/job.js';
import { stableJson } from '../model/stable-json.js';

/** 132 bits of SHA-256. */
export function digest(data: string | Uint8Array): string {
  return hash('sha256', data, 'base64url').slice(0, 22);
}

/** What a job's spec hash is the digest of. It leaves nulls out, because each Nomad release adds fields that are null where a file says nothing. */
export function specText(job: Job): string {
  return stableJson(job, 'drop');
}
