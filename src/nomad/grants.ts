/** What a token needs, beyond `submit-job`, to roll a job out. Nomad says only "Permission denied" for each. */
import { groupsOf, type Job, type Volume } from '../model/job.js';
import { compareText } from '../model/text.js';

export type Grant =
  | { readonly kind: 'host-volume'; readonly source: string; readonly access: 'read' | 'write' }
  | { readonly kind: 'csi-mount-volume' | 'csi-register-plugin' | 'sentinel-override' | 'dispatch-job' };

interface VolumeMount {
  readonly Volume?: string | null;
  readonly PropagationMode?: string | null;
}

export function grantsFor(job: Job): Grant[] {
  return distinctGrants(
    groupsOf(job).flatMap(({ Volumes, Tasks }) => {
      const mounts = (Tasks ?? []).flatMap((task) => (task['VolumeMounts'] ?? []) as VolumeMount[]);
      const volumes = Object.entries<Volume & { ReadOnly?: boolean }>(Volumes ?? {}).map(([name, volume]): Grant => {
        if (volume.Type === 'csi') return { kind: 'csi-mount-volume' };
        // Mounts that propagate back to the host count as writing.
        const propagates = mounts.some((one) => one.Volume === name && one.PropagationMode === 'bidirectional');
        return {
          kind: 'host-volume',
          source: volume.Source,
          access: volume.ReadOnly && !propagates ? 'read' : 'write',
        };
      });
      return Tasks?.some((task) => task['CSIPluginConfig']) ? [...volumes, { kind: 'csi-register-plugin' }] : volumes;
    }),
  );
}

/** Each once, in a stable order. The right to write a host volume includes the right to read it. */
export function distinctGrants(grants: readonly Grant[]): Grant[] {
  const byText = new Map(grants.map((grant) => [grantText(grant), grant]));
  const isImplied = (grant: Grant): boolean =>
    grant.kind === 'host-volume' && grant.access === 'read' && byText.has(grantText({ ...grant, access: 'write' }));
  return [...byText.values()]
    .filter((grant) => !isImplied(grant))
    .sort((a, b) => compareText(grantText(a), grantText(b)));
}

export function grantText(grant: Grant): string {
  if (grant.kind === 'host-volume') return `${grant.access} on host_volume ${JSON.stringify(grant.source)}`;
  return grant.kind === 'csi-mount-volume' ? 'csi-mount-volume with read on plugin' : grant.kind;
}
