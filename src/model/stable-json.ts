/** JSON that does not depend on the order of keys. Nomad returns a job's maps in another order each time. */
export function stableJson(value: unknown, nulls: 'keep' | 'drop' = 'keep'): string {
  if (typeof value === 'string') return quoted(value);
  if (typeof value === 'boolean' || Number.isInteger(value)) return String(value);
  if (typeof value !== 'object' || value === null) return JSON.stringify(value ?? null);
  // `join` would copy a long value once for each level around it.
  let text = '';
  if (Array.isArray(value)) {
    for (const item of value) text += `${text && ','}${stableJson(item, nulls)}`;
    return `[${text}]`;
  }
  const fields = value as Record<string, unknown>;
  const keys = Object.keys(fields).filter((key) => nulls === 'keep' || fields[key] != null);
  for (const key of keys.sort()) text += `${text && ','}${quoted(key)}:${stableJson(fields[key], nulls)}`;
  return `{${text}}`;
}

/** Most texts need no escapes, and a call of `JSON.stringify` for each is half the time that a job takes. */
function quoted(text: string): string {
  return /^[ !#-[\]-~]*$/.test(text) ? `"${text}"` : JSON.stringify(text);
}
