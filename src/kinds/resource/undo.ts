/**
 * Keeps a Variable's old value while the new one is tried, so that any process can put it back. The copy is in the
 * Variable's own namespace, outside the ledger, and is encrypted so that only the old or the new value opens it. So
 * nobody learns anything from it who cannot read the Variable itself.
 */
import { createCipheriv, createDecipheriv, randomBytes, scrypt } from 'node:crypto';
import { promisify } from 'node:util';
import { gunzipSync, gzipSync } from 'node:zlib';
import type { Baseline } from '../../decide/resources/restarts.js';
import { segment } from '../../ledger/paths.js';
import { DroverError } from '../../model/errors.js';
import type { ResourceKey } from '../../model/identity.js';
import { type Fields, type Items, UNDO_ROOT } from '../../model/resource.js';
import { stableJson } from '../../model/stable-json.js';
import type { NomadClient } from '../../nomad/client.js';
import {
  deleteVariable,
  readVariable,
  type Variable,
  type VariableAddress,
  writeVariable,
} from '../../nomad/variables.js';

const FORMAT = '1';
/** A variable holds 64 KiB. */
const PART = 60_000;

export interface Change {
  /** Null if there was no such Variable. */
  readonly before: Items | null;
  readonly after: Items;
  readonly jobs: readonly Baseline[];
}

function addressOf({ region, namespace, id }: ResourceKey, part: number): VariableAddress {
  return { region, namespace, path: `${UNDO_ROOT}${segment(id, id)}/${part}` };
}

function seal(key: Buffer, plain: Buffer): string {
  const nonce = randomBytes(12);
  const cipher = createCipheriv('aes-256-gcm', key, nonce);
  const body = Buffer.concat([cipher.update(plain), cipher.final()]);
  return Buffer.concat([nonce, cipher.getAuthTag(), body]).toString('base64');
}

/** Null for the wrong key. */
function unseal(key: Buffer, sealed: string): Buffer | null {
  try {
    const bytes = Buffer.from(sealed, 'base64');
    const decipher = createDecipheriv('aes-256-gcm', key, bytes.subarray(0, 12)).setAuthTag(bytes.subarray(12, 28));
    return Buffer.concat([decipher.update(bytes.subarray(28)), decipher.final()]);
  } catch {
    return null;
  }
}

function keyFrom(items: Fields, salt: string): Promise<Buffer> {
  return promisify<string, string, number, Buffer>(scrypt)(stableJson(items), salt, 32);
}

async function readParts(nomad: NomadClient, key: ResourceKey): Promise<Variable[]> {
  const parts: Variable[] = [];
  for (let part; (part = await readVariable(nomad, addressOf(key, parts.length)));) parts.push(part);
  return parts;
}

export class Undo {
  constructor(
    private readonly nomad: NomadClient,
    private readonly key: ResourceKey,
    readonly change: Change,
    /** The index of each stored part. */
    private indexes: number[] = [],
  ) {}

  /** `startedAt` ties it to its rollout. */
  async save(startedAt: number): Promise<void> {
    const { nomad, key, change } = this;
    const [secret, salt] = [randomBytes(32), randomBytes(16).toString('base64')];
    const values = change.before ? [change.after, change.before] : [change.after];
    const keys = await Promise.all(values.map(async (items) => seal(await keyFrom(items, salt), secret)));
    const sealed = seal(secret, gzipSync(JSON.stringify(change)));
    const head = { format: FORMAT, rollout: String(startedAt), salt, keys: keys.join(' ') };
    await discardUndo(nomad, key);
    for (let part = 0; part * PART < sealed.length; part++) {
      const items = { ...head, sealed: sealed.slice(part * PART, (part + 1) * PART) };
      this.indexes.push((await writeVariable(nomad, addressOf(key, part), items, 0)).ModifyIndex);
    }
  }

  /** Never rejects: a copy that stays is replaced by the next. That one has other indexes, and is safe from this. */
  async discard(): Promise<void> {
    for (const [part, index] of [...this.indexes.entries()].reverse()) {
      await deleteVariable(this.nomad, addressOf(this.key, part), index).catch(() => undefined);
    }
    this.indexes = [];
  }
}

export async function discardUndo(nomad: NomadClient, key: ResourceKey): Promise<void> {
  const parts = await readParts(nomad, key);
  for (const [part, { ModifyIndex }] of [...parts.entries()].reverse())
    await deleteVariable(nomad, addressOf(key, part), ModifyIndex);
}

/** Null if the copy is gone, or the Variable now has neither its old value nor the new one. */
export async function openUndo(
  nomad: NomadClient,
  key: ResourceKey,
  { startedAt, live }: { startedAt: number; live: { readonly fields: Fields } },
): Promise<Undo | null> {
  const parts = await readParts(nomad, key);
  const { format, rollout, salt = '', keys = '' } = parts[0]?.Items ?? {};
  if (rollout !== String(startedAt)) return null;
  if (format !== FORMAT) throw new DroverError(`the copy of its old value has format ${format}`, 'Upgrade Drover.');
  const fromLive = await keyFrom(live.fields, salt);
  const [secret] = keys.split(' ').flatMap((sealed) => unseal(fromLive, sealed) ?? []);
  const plain = secret && unseal(secret, parts.map(({ Items }) => Items['sealed']).join(''));
  const indexes = parts.map(({ ModifyIndex }) => ModifyIndex);
  return plain ? new Undo(nomad, key, JSON.parse(gunzipSync(plain).toString()) as Change, indexes) : null;
}
