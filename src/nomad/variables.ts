import { isDeepStrictEqual } from 'node:util';
import type { Call, NomadClient } from './client.js';
import { NomadError } from './errors.js';

export interface VariableAddress {
  readonly region: string;
  readonly namespace: string;
  /** At most 128 letters, digits, `-`, `_`, `~` and `/`. */
  readonly path: string;
}

export interface VariableStub {
  readonly Namespace: string;
  readonly Path: string;
  readonly ModifyIndex: number;
}

export interface Variable extends VariableStub {
  /** Epoch nanoseconds. */
  readonly CreateTime?: number;
  readonly ModifyTime?: number;
  readonly Items: Readonly<Record<string, string>>;
}

/** Makes a list wait until something under its prefix is newer than `index`. */
export interface Blocking {
  readonly index: number;
  readonly wait: number;
  readonly signal: AbortSignal;
}

function variableCall({ region, namespace, path }: VariableAddress, verb: string): Call {
  const own = /^drover(-undo)?\//.exec(path)?.[0];
  const needs = `${verb} on the variables "${own ? `${own}*` : path || '*'}"`;
  const what = own === 'drover/' ? 'the ledger' : own ? "the copy of a Variable's old value" : `the Variable ${path}`;
  return { path: `/v1/var/${path}`, region, namespace, doing: `${verb} ${what}`.trim(), needs };
}

/** A list that the token may not see is empty, not forbidden: read a variable by its path first. */
export async function listVariables(
  nomad: NomadClient,
  prefix: VariableAddress,
  blocking?: Blocking,
): Promise<{ stubs: VariableStub[]; index: number }> {
  const { value, index } = await nomad.indexed<VariableStub[] | null>({
    ...variableCall(prefix, 'list'),
    path: '/v1/vars',
    query: { prefix: prefix.path, index: blocking?.index, wait: blocking && `${blocking.wait}ms` },
    gzip: !blocking,
    // Nomad adds up to a sixteenth to the wait.
    wait: blocking && blocking.wait * 1.1,
    retryFor: blocking && 0,
    signal: blocking?.signal,
  });
  return { stubs: value ?? [], index };
}

export async function readVariable(nomad: NomadClient, address: VariableAddress): Promise<Variable | null> {
  return nomad.optional<Variable>(variableCall(address, 'read'));
}

/** Writes if the variable's index is still `cas` (0: if there is none), and returns it as stored. */
export async function writeVariable(
  nomad: NomadClient,
  address: VariableAddress,
  items: Variable['Items'],
  cas: number,
): Promise<Variable> {
  const call: Call = { ...variableCall(address, 'write'), method: 'PUT', query: { cas }, body: { Items: items } };
  const { status, text } = await nomad.send(call, [409]);
  const stored = parseVariable(text);
  // A retry after a lost reply conflicts with its own first try.
  if (stored && (status !== 409 || isDeepStrictEqual(stored.Items, items))) return stored;
  throw lostRace(address);
}

export async function deleteVariable(nomad: NomadClient, address: VariableAddress, cas: number): Promise<void> {
  const { status } = await nomad.send({ ...variableCall(address, 'destroy'), method: 'DELETE', query: { cas } }, [409]);
  if (status === 409) throw lostRace(address);
}

function parseVariable(text: string): Variable | null {
  try {
    return JSON.parse(text) as Variable | null;
  } catch {
    return null;
  }
}

function lostRace({ path, region }: VariableAddress): NomadError {
  return new NomadError('conflict', `another process changed ${path} in region ${region}`, 'conflict', 'Try again.');
}
