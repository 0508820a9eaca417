import { createHash } from 'node:crypto';

/** The bundles of browser/ by name, as JSON, put in by scripts/build.js. An object would go into every command's chunk. */
declare const DASHBOARD_ASSETS: string;

const TYPES = {
  'main.js': 'text/javascript; charset=utf-8',
  'style.css': 'text/css; charset=utf-8',
  'icon.svg': 'image/svg+xml',
};

export type AssetName = keyof typeof TYPES;

export interface Asset {
  readonly type: string;
  readonly text: string;
  /** Changes with the text, so that a browser can keep it for ever. */
  readonly version: string;
}

const assets = new Map<AssetName, Asset>();

export function isAssetName(name: string): name is AssetName {
  return Object.hasOwn(TYPES, name);
}

export function asset(name: AssetName): Asset {
  const known = assets.get(name);
  if (known) return known;
  const text = (JSON.parse(DASHBOARD_ASSETS) as Record<AssetName, string>)[name];
  const made = { type: TYPES[name], text, version: createHash('sha256').update(text).digest('hex').slice(0, 10) };
  assets.set(name, made);
  return made;
}
