/** Makes the parts of a pass from the settings. */
import { readRenderCost } from '../cluster/render-cost.js';
import { join } from 'node:path';
import { onCluster, requireChoice } from '../config/settings-clusters.js';
import { consulSettings } from '../config/settings-consul.js';
import { prometheusSettings } from '../config/settings-prometheus.js';
import { actorOf, countOption, nomadSettings, placementDefaults, type Settings } from '../config/settings.js';
import { jobKind, type JobOptions } from '../kinds/job/index.js';
import { createConsulReader } from '../levant/consul.js';
import { createParser } from '../nomad/parse.js';
import { Cluster } from '../cluster/cluster.js';
import type { ReconcileOptions } from '../reconcile/options.js';
import { Surveyor } from '../reconcile/survey.js';
import { Renderer } from '../render/renderer.js';
import { GivenVariablesReader } from './given-variables.js';
import { recallJob } from './recall.js';
import { signersOf } from './signers.js';
import { cacheDirOf } from './source.js';
import { withSubmitters } from './submitter.js';

export function openCluster(given: Settings): Cluster {
  requireChoice(given, { forFolder: false });
  const settings = onCluster(given);
  const consul = consulSettings(settings);
  return new Cluster({
    nomad: withSubmitters(nomadSettings(settings), consul, settings),
    consul,
    prometheus: prometheusSettings(settings),
    bookmarks: join(cacheDirOf(settings), 'ledgers'),
    ...placementDefaults(settings),
  });
}

/** With `wake`, a render goes on without a slow registry, and that is called when another render is due. */
export function createRenderer(settings: Settings, cluster: Cluster, wake?: () => void): Renderer {
  const { options, env } = settings;
  const given = new GivenVariablesReader(settings);
  return new Renderer({
    parse: createParser(cluster.nomad),
    consul: createConsulReader(onCluster(settings).env),
    openRegistry: async (registry) =>
      (await (await import('./registries.js')).registriesFor(settings)).open(registry, wake),
    env,
    ...given.current,
    reread: () => given.reread(),
    allowEnv: options['allow-env'] ?? [],
    allowConsul: options['allow-consul'] ?? [],
    showSecrets: options['show-secrets'] ?? false,
    allowance: countOption('render-allowance', options['render-allowance']),
    deployedCost: (source) => readRenderCost(cluster, source),
  });
}

export function recaller(settings: Settings, cluster: Cluster): JobOptions['recall'] {
  // The commit is no pull request's, and a rollback must not wait for a setting.
  const generous = { ...settings, options: { ...settings.options, 'render-allowance': '1000' } };
  return async (snapshot, commit, key) => {
    const job = await recallJob({ cluster, renderer: createRenderer(generous, cluster) }, snapshot, { commit, key });
    await signersOf(settings)?.requireCommit(snapshot.gitDir ?? '', commit);
    return job;
  };
}

/** `explain`: look closely at every job that is not plainly as recorded, to have its changes to show. */
export function createSurveyor(
  settings: Settings,
  cluster: Cluster,
  { explain, wake }: { explain: boolean; wake?: () => void },
): Surveyor {
  const { options, env } = onCluster(settings);
  const [id, namespace = 'default'] = [env['NOMAD_JOB_ID'], env['NOMAD_NAMESPACE']];
  const surveying = {
    explain,
    only: options.only ?? [],
    force: options.force ?? false,
    adopt: options.adopt ?? false,
    resetVars: options['reset-vars'] ?? false,
    showSecrets: options['show-secrets'] ?? false,
    allowEmpty: options['allow-mass-prune'] ?? false,
    allowAcl: options['allow-acl'] ?? false,
    allowSops: options['allow-sops'] ?? [],
    access: { authMethod: options['auth-method'], job: id ? { namespace, id } : undefined },
    env,
    namespaces: options.namespaces ?? null,
    signers: signersOf(settings),
  };
  const kind = jobKind(cluster, {
    ...surveying,
    wantsLogs: options['show-output'] ?? false,
    recall: recaller(settings, cluster),
  });
  return new Surveyor(cluster, kind, createRenderer(settings, cluster, wake), surveying);
}

/** For one pass. The operator gives it another role. */
export function reconcileOptions(settings: Settings): ReconcileOptions {
  const { options } = settings;
  return {
    role: 'sync',
    ignoreWindows: options['ignore-windows'] ?? false,
    allowMassPrune: options['allow-mass-prune'] ?? false,
    waitForPromotion: options['wait-for-promotion'] ?? false,
    concurrency: countOption('concurrency', options.concurrency) ?? null,
    actor: actorOf(settings),
  };
}
