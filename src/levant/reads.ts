import { fn, type FunctionTable } from '../gotemplate/functions.js';
import { Mistake, pastLimit } from '../gotemplate/limits.js';
import { environmentFunctions } from '../gotemplate/sprig/environment.js';

/** Different files and Consul keys, in one render. */
const MOST_READS = 1000;

/** All that a template can see of the world. Any of these may throw to refuse. */
export interface TemplateHost {
  env(name: string): string | undefined;
  readFile(path: string): Promise<string>;
  /** Undefined only if Consul says that there is no such key. */
  consulKey(key: string): Promise<string | undefined>;
}

/** The functions that read from `host`, for one render. Each file and key is read once, so the render sees one value. */
export function readingFunctions(host: TemplateHost): FunctionTable {
  const reads = new Map<string, string | undefined>();
  const readOnce = async (name: string, read: () => Promise<string | undefined>): Promise<string | undefined> => {
    if (!reads.has(name)) {
      if (reads.size >= MOST_READS) throw pastLimit('the number of files and keys read', MOST_READS);
      reads.set(name, await read());
    }
    return reads.get(name);
  };
  const consulValue = async (key: string): Promise<string | undefined> =>
    key ? readOnce(`consul:${key}`, () => host.consulKey(key)) : undefined;

  return {
    ...environmentFunctions((name) => host.env(name)),
    levantEnv: fn(['string'], (name) => (name && host.env(name)) ?? ''),
    fileContents: fn(['string'], (path) => path && readOnce(`file:${path}`, () => host.readFile(path))),
    consulKey: fn(['string'], async (key) => {
      const value = key && (await consulValue(key));
      if (value === undefined) throw new Mistake(`Consul has no key ${JSON.stringify(key)}`);
      return value;
    }),
    consulKeyExists: fn(['string'], async (key) => (await consulValue(key)) !== undefined),
    consulKeyOrDefault: fn(['string', 'string'], async (key, otherwise) => (await consulValue(key)) ?? otherwise),
  };
}
