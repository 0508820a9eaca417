/** JSON that does not depend on the order of keys. Nomad returns a job's maps in another order each time. */
export function stableJson(value: unknown, nulls: 'keep' | 'drop' = 'keep'): string {
  if (typeof value !== 'object' || value === null) return JSON.stringify(value ?? null);
  // `join` would copy a long value once for each level around it.
  let text = '';
  if (Array.isArray(value)) {
    for (const item of value) text += `${text && ','}${stableJson(item, nulls)}`;
    return `[${text}]`;
  }
  for (const key of Object.keys(value).sort()) {
    const field = (value as Record<string, unknown>)[key];
    if (nulls === 'keep' || field != null) text += `${text && ','}${JSON.stringify(key)}:${stableJson(field, nulls)}`;
  }
  return `{${text}}`;
}
