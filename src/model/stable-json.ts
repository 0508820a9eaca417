/** JSON that does not depend on the order of keys. Nomad returns a job's maps in another order each time. */
export function stableJson(value: unknown, nulls: 'keep' | 'drop' = 'keep'): string {
  if (typeof value !== 'object' || value === null) return JSON.stringify(value ?? null);
  if (Array.isArray(value)) return `[${joined(value.map((item) => stableJson(item, nulls)))}]`;
  const object = value as Record<string, unknown>;
  const keys = Object.keys(object).filter((key) => nulls === 'keep' || object[key] != null);
  const fields = keys.sort().map((key) => `${JSON.stringify(key)}:${stableJson(object[key], nulls)}`);
  return `{${joined(fields)}}`;
}

/** `join` would copy a long value once for each level around it. */
function joined(parts: readonly string[]): string {
  return parts.reduce((all, part, index) => (index === 0 ? part : `${all},${part}`), '');
}
