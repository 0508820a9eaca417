import { good, type JobOptions, type NomadApi } from '../support/index.ts';

export function entry(kind: string, path: string, more = ''): string {
  return `[[resources]]\nkind = "${kind}"\npath = "${path}"\n${more}\n`;
}

/** A template that puts the item `password` of the job's own Variable into its environment, with no splay. */
export function reads(id: string, more = ''): string {
  const data = JSON.stringify(`{{ with nomadVar "nomad/jobs/${id}" }}PASSWORD={{ .password }}{{ end }}`);
  return `template {\n data = ${data}\n destination = "secrets/env"\n env = true\n splay = "0s"\n wait {\n min = "1s"\n max = "4s"\n }\n ${more}\n}`;
}

/** A service that prints its password and exits if that starts with "bad". */
export function reader(id: string, options: JobOptions = {}): string {
  const script = 'case "$PASSWORD" in bad*) echo "cannot log in with $PASSWORD" >&2; exit 3;; esac; exec sleep 600';
  return good(id, { script, inTask: reads(id), ...options });
}

/** Every Variable of every namespace, as text, but those at `paths`. */
export async function otherVariables(api: NomadApi, ...paths: string[]): Promise<string> {
  const stubs = (await api.variables()).filter(({ Path }) => !paths.includes(Path));
  const read = ({ Path, Namespace }) => api.with({ namespace: Namespace }).get(`/v1/var/${Path}`);
  return JSON.stringify(await Promise.all(stubs.map(read)));
}

/** A call that changes Nomad. Parsing, validating and planning do not. */
export const WRITES = /^(PUT|POST|DELETE) (?!\/v1\/(jobs\/parse|validate\/|job\/[^/]+\/plan))/;
