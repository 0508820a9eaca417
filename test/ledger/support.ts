import type { NomadApi } from '../support/index.ts';

export type Items = Record<string, string>;

/** Every variable in the namespace, by path. */
export async function dump(api: NomadApi): Promise<Record<string, Items>> {
  const variables = await Promise.all((await api.variables()).map(({ Path }) => api.get(`/v1/var/${Path}`)));
  return Object.fromEntries(variables.map(({ Path, Items }) => [Path, Items]));
}

/** Replaces the one variable whose path starts so, and returns a check that it has not been written since. */
export async function overwrite(api: NomadApi, start: string, change: (items: Items) => Items) {
  const [path, items] = Object.entries(await dump(api)).find(([path]) => path.startsWith(start)) ?? [start, {}];
  const { ModifyIndex } = await api.put(`/v1/var/${path}`, { Items: change(items) });
  return async () => (await api.get(`/v1/var/${path}`))?.ModifyIndex === ModifyIndex;
}
