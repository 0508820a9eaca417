/** Makes the parts of a pass from the settings. */
import { readFileSync } from 'node:fs';
import { consulSettings } from '../config/settings-consul.js';
import { actorOf, countOption, nomadSettings, placementDefaults, type Settings } from '../config/settings.js';
import { createConsulReader } from '../levant/consul.js';
import { DroverError, describeError } from '../model/errors.js';
import { createParser } from '../nomad/parse.js';
import { Cluster } from '../reconcile/cluster.js';
import type { ReconcileOptions } from '../reconcile/options.js';
import { Surveyor } from '../reconcile/survey.js';
import { Renderer } from '../render/renderer.js';

export function openCluster(settings: Settings): Cluster {
  return new Cluster({
    nomad: nomadSettings(settings),
    consul: consulSettings(settings),
    ...placementDefaults(settings),
  });
}

export function createRenderer({ options, env }: Settings, cluster: Cluster): Renderer {
  return new Renderer({
    parse: createParser(cluster.nomad),
    consul: createConsulReader(env),
    env,
    vars: Object.fromEntries((options.var ?? []).map(splitVariable)),
    varFiles: (options['var-file'] ?? []).map((path) => ({ path, bytes: readVarFile(path) })),
    allowEnv: options['allow-env'] ?? [],
    allowConsul: options['allow-consul'] ?? [],
    showSecrets: options['show-secrets'] ?? false,
  });
}

function splitVariable(text: string): [string, string] {
  const at = text.indexOf('=');
  // The text is not quoted: it may be a value that lost its name.
  if (at < 1) throw new DroverError('a --var has no name', 'Write it as --var name=value.');
  return [text.slice(0, at).trim(), text.slice(at + 1)];
}

function readVarFile(path: string): Uint8Array {
  try {
    return readFileSync(path);
  } catch (error) {
    throw new DroverError(`cannot read a --var-file: ${describeError(error)}`, 'Check the path.');
  }
}

/** `explain`: look closely at every job that is not plainly as recorded, to have its changes to show. */
export function createSurveyor(settings: Settings, cluster: Cluster, { explain }: { explain: boolean }): Surveyor {
  const { options } = settings;
  return new Surveyor(cluster, createRenderer(settings, cluster), {
    explain,
    only: options.only ?? [],
    force: options.force ?? false,
    adopt: options.adopt ?? false,
    resetVars: options['reset-vars'] ?? false,
    showSecrets: options['show-secrets'] ?? false,
    allowEmpty: options['allow-mass-prune'] ?? false,
  });
}

/** For one pass. The operator sets `continuous`. */
export function reconcileOptions(settings: Settings): ReconcileOptions {
  const { options } = settings;
  return {
    continuous: false,
    dryRun: false,
    ignoreWindows: options['ignore-windows'] ?? false,
    allowMassPrune: options['allow-mass-prune'] ?? false,
    waitForPromotion: options['wait-for-promotion'] ?? false,
    concurrency: countOption('concurrency', options.concurrency) ?? null,
    actor: actorOf(settings),
  };
}
