// The software bill of materials, in CycloneDX 1.6. It has no date or serial number, so equal builds give equal files.

/** These are in `process.versions`, but number an interface and are no part of Node. */
const INTERFACES = ['node', 'modules', 'napi'];

function npmComponent(type, { name, version, spdx }) {
  const purl = `pkg:npm/${name.replace('@', '%40')}@${version}`;
  return { type, 'bom-ref': purl, name, version, purl, ...(spdx && { licenses: [{ expression: spdx }] }) };
}

function document(component, components) {
  return {
    bomFormat: 'CycloneDX',
    specVersion: '1.6',
    version: 1,
    metadata: { component },
    components,
    dependencies: [{ ref: component['bom-ref'], dependsOn: components.map((one) => one['bom-ref']) }],
  };
}

/**
 * @param {import('./libraries.js').Library} drover
 * @param {import('./libraries.js').Library[]} libraries
 */
export function packageSbom(drover, libraries) {
  return document(
    npmComponent('application', drover),
    libraries.map((library) => npmComponent('library', library)),
  );
}

/** The package's SBOM, with the executable's checksum, the running Node, and the parts that Node says it has. */
export function executableSbom({ metadata, components }, sha256) {
  const { node: version } = process.versions;
  const purl = `pkg:generic/node@${version}`;
  const node = {
    type: 'platform',
    'bom-ref': purl,
    name: 'node',
    version,
    purl,
    cpe: `cpe:2.3:a:nodejs:node.js:${version}:*:*:*:*:*:*:*`,
    components: Object.entries(process.versions)
      .filter(([name, version]) => version && !INTERFACES.includes(name))
      .map(([name, version]) => ({ type: 'library', name, version })),
  };
  return document({ ...metadata.component, hashes: [{ alg: 'SHA-256', content: sha256 }] }, [...components, node]);
}
