/** What a SOPS file shows without its key. */
import { FileError } from '../../model/errors.js';
import { isEmpty } from '../../model/fields.js';
import type { Value } from '../../model/project.js';
import type { Items } from '../../model/resource.js';
import { isObject } from '../json.js';
import { quoted } from './fields.js';

/** The metadata that names no key service. Anything else is taken for one, since `sops` may call it. */
const HARMLESS =
  /^(mac|lastmodified|version|shamir_threshold|mac_only_encrypted|(un)?encrypted_(suffix|(comment_)?regex))$/;

export function holdsCiphertext(text: string): boolean {
  return text.includes('ENC[AES256_GCM,');
}

/** From the `sops` key of a YAML or JSON file. */
export function servicesIn(metadata: Readonly<Record<string, unknown>>): string[] {
  return Object.entries(metadata).flatMap(([key, value]) => {
    if (HARMLESS.test(key) || isEmpty(value as Value)) return [];
    return key === 'key_groups' && Array.isArray(value) && value.every(isObject) ? value.flatMap(servicesIn) : [key];
  });
}

/** From the `sops_*` keys of a dotenv file, such as `sops_key_groups__list_0__map_kms__list_0__map_arn`. */
export function servicesInDotenv(keys: readonly string[]): string[] {
  const names = keys.map((key) => key.replace(/^sops_(key_groups__list_\d+__map_)?/, '').replace(/__.*/s, ''));
  return names.filter((name) => !HARMLESS.test(name));
}

/** SOPS rewrites what is not quoted: `1.10` comes back as 1.1, and `0644` as 420. */
export function requireTexts(file: string, items: Items): void {
  const [name] = Object.entries(items).find(([, value]) => /^ENC\[.*,type:(?!str\])\w+\]$/.test(value)) ?? [];
  if (name === undefined) return;
  const hint = 'Open the file with "sops edit", and put the value in quotes.';
  throw new FileError({ file }, `${quoted(name)} was not text when it was encrypted`, hint);
}
