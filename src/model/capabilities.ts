/** The capabilities of ACL policies, up to Nomad 1.11. A newer Nomad has more, so a name that is not here may be right. */
import { distance } from 'fastest-levenshtein';

const words = (text: string): string[] => text.trim().split(/\s+/);

export const CAPABILITIES = {
  namespace: words(`
    deny list-jobs parse-job read-job submit-job dispatch-job read-logs read-fs sentinel-override
    alloc-exec alloc-node-exec alloc-lifecycle gc-allocation pause-allocation
    csi-register-plugin csi-write-volume csi-read-volume csi-list-volume csi-mount-volume
    host-volume-create host-volume-register host-volume-read host-volume-write host-volume-delete
    list-scaling-policies read-scaling-policy read-job-scaling scale-job submit-recommendation
    register-job revert-job deregister-job purge-job evaluate-job plan-job tag-job-version stable-job force-periodic-job
    fail-deployment pause-deployment promote-deployment unblock-deployment cancel-deployment set-alloc-health-deployment
    delete-service-registration
  `),
  path: words('deny list read write destroy'),
  nodePool: words('deny read write delete'),
  hostVolume: words('deny mount-readonly mount-readwrite'),
  operator: words('deny snapshot-save license-read keyring-rotate keyring-read keyring-delete'),
  sentinel: words('deny sentinel-read sentinel-submit sentinel-delete'),
};

/** The known name that `name` misses by one letter, by two letters swapped, or by its capitals and separators alone. */
export function misspelt(name: string, known: readonly string[]): string | undefined {
  if (known.includes(name)) return undefined;
  const plain = name.slice(0, 100).toLowerCase().replace(/[_ ]/g, '-');
  const swapped = Array.from(
    { length: plain.length },
    (_, at) => plain.slice(0, at) + plain.charAt(at + 1) + plain.charAt(at) + plain.slice(at + 2),
  );
  return known.find((one) => distance(plain, one) <= 1 || swapped.includes(one));
}
