import { DroverError } from '../model/errors.js';
import type { Registry } from '../model/pack.js';
import type { FileTree } from '../model/snapshot.js';
import { memoize } from './memory.js';

/** Throws an `UnavailableError` if the commit cannot be had, and a `DroverError` if the settings do not allow it. */
export type OpenRegistry = (registry: Registry) => Promise<FileTree>;

/** The registries that one pass reads. */
export class RegistryTrees {
  private readonly trees = new Map<string, Promise<FileTree>>();

  constructor(private readonly openRegistry: OpenRegistry | undefined) {}

  open(registry: Registry | null | undefined): Promise<FileTree> {
    const { openRegistry } = this;
    if (!registry || !openRegistry) return Promise.reject(new DroverError('no registry can be read here'));
    return memoize(this.trees, `${registry.url} ${registry.ref}`, () => openRegistry(registry));
  }
}
