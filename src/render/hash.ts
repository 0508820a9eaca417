import { hash } from 'node:crypto';
import type { Job } from '../model/job.js';

/** 132 bits of SHA-256. */
export function digest(data: string | Uint8Array): string {
  return hash('sha256', data, 'base64url').slice(0, 22);
}

/** JSON that does not depend on the order of keys. */
export function stableJson(value: unknown, nulls: 'keep' | 'drop' = 'keep'): string {
  if (typeof value !== 'object' || value === null) return JSON.stringify(value ?? null);
  if (Array.isArray(value)) return `[${value.map((item) => stableJson(item, nulls)).join()}]`;
  const object = value as Record<string, unknown>;
  const keys = Object.keys(object).filter((key) => nulls === 'keep' || object[key] != null);
  const fields = keys.sort().map((key) => `${JSON.stringify(key)}:${stableJson(object[key], nulls)}`);
  return `{${fields.join()}}`;
}

/** Leaves nulls out, because each Nomad release adds fields that are null where a file says nothing. */
export function specHash(job: Job): string {
  return digest(stableJson(job, 'drop'));
}
