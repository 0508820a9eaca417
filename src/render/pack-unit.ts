import type { PackEntry } from '../model/pack.js';
import type { Project, Variables } from '../model/project.js';
import type { LoadedText } from './world.js';

/** A pack, or one of its dependencies under one alias. Paths are those of the pack's repository or registry. */
export interface PackLayout {
  readonly folder: string;
  readonly name: string;
  /** The aliases that lead to it from the pack that is deployed. */
  readonly aliases: readonly string[];
  readonly metadata: Readonly<Record<string, Variables>>;
  readonly jobTemplates: readonly string[];
  /** The files whose definitions any template may call. */
  readonly helpers: readonly string[];
  readonly dependencies: readonly PackLayout[];
  /** The aliases of the dependencies that have `enabled = false`. */
  readonly turnedOff: readonly string[];
}

/** One job template, for one entry. */
export interface PackUnit {
  /** Its `packFile`. */
  readonly file: string;
  readonly path: string;
  readonly entry: PackEntry;
  readonly top: PackLayout;
  /** The pack that has the template. */
  readonly pack: PackLayout;
  readonly project: Pick<Project, 'positionOfVar'>;
  /** The digest also stands for which other files the template is rendered with. */
  load(): Promise<LoadedText>;
  /** That digest, which takes no read if the template is as it was. */
  digest(): Promise<string>;
}

/** The pack first, then each dependency. */
export function packsIn(layout: PackLayout): PackLayout[] {
  return [layout, ...layout.dependencies.flatMap(packsIn)];
}
