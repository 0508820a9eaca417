import { join } from 'node:path';
import { ownWording } from '../../scripts/wording.js';
import { loadProject } from '../../src/config/project.ts';
import { createConsulReader } from '../../src/levant/consul.ts';
import type { DesiredJob, Rendering } from '../../src/model/desired.ts';
import { NomadClient } from '../../src/nomad/client.ts';
import { createParser } from '../../src/nomad/parse.ts';
import { Renderer, type RendererOptions, type RenderRequest } from '../../src/render/renderer.ts';
import { openFolder } from '../../src/source/folder.ts';
import { type Files, type Owner, ROOT, sharedNomad, tempDir, writeFiles } from '../support/index.ts';

// The build puts it into the bundle, and these tests run the source.
Object.assign(globalThis, { DROVER_WORDING: ownWording(join(ROOT, 'src')) });

export interface Result extends Rendering {
  /** How many times Nomad's parser was called. */
  parses: number;
  job(id: string, region?: string): DesiredJob;
  meta(id: string, region?: string): Promise<Readonly<Record<string, string>>>;
}

export interface BenchOptions extends Partial<Omit<RendererOptions, 'parse'>> {
  address?: string;
  consulAddress?: string;
  dir?: string;
}

/** A folder of files, and a renderer that has a real Nomad parse them. */
export async function bench(t: Owner, files: Files, options: BenchOptions = {}) {
  const dir = options.dir ?? tempDir(t);
  writeFiles(dir, files);
  const address = options.address ?? (await sharedNomad()).address;
  const nomad = new NomadClient({
    endpoint: { address, token: () => undefined, tls: {}, timeout: 60_000 },
    byRegion: {},
  });
  t.teardown(() => nomad.close());
  const parse = createParser(nomad);
  let parses = 0;
  const create = (more: Partial<RendererOptions> = {}) =>
    new Renderer({
      parse: (request) => (parses++, parse(request)),
      consul: options.consulAddress
        ? createConsulReader({ CONSUL_HTTP_ADDR: options.consulAddress })
        : () => Promise.reject(new Error('this test has no Consul')),
      env: {},
      vars: {},
      varFiles: [],
      allowEnv: [],
      allowConsul: [],
      showSecrets: false,
      ...options,
      ...more,
    });
  let renderer = create();

  return {
    dir,
    parse,
    write: (changes: Files) => writeFiles(dir, changes),
    /** As a new process would be. */
    restart: (more?: Partial<RendererOptions>) => void (renderer = create(more)),
    async render(request: Partial<RenderRequest> = {}): Promise<Result> {
      const snapshot = await openFolder(dir);
      const before = parses;
      const rendering = await renderer.render({
        snapshot,
        project: await loadProject(snapshot),
        known: [],
        fresh: false,
        defaults: { region: 'eu', namespace: 'default' },
        regions: ['eu', 'us'],
        selects: () => true,
        ...request,
      });
      const job = (id: string, region?: string) => {
        const found = rendering.jobs.filter(({ key }) => key.id === id && (region ?? key.region) === key.region);
        if (found.length === 1) return found[0];
        throw new Error(`Expected one job ${id}, found ${found.length}. ${JSON.stringify(rendering.problems)}`);
      };
      const meta = async (id: string, region?: string) => (await job(id, region).load()).job.Meta;
      return { ...rendering, parses: parses - before, job, meta };
    },
  };
}

export async function renderOnce(t: Owner, files: Files, options?: BenchOptions): Promise<Result> {
  return (await bench(t, files, options)).render();
}

/** The smallest job that shows a value. `head` goes before the job and `inside` at its start; `value` is on line 3. */
export function showing(id: string, value = '"x"', head = '', inside = ''): string {
  return `${head}job "${id}" {\n${inside}  meta {\n    value = ${value}\n  }\n}\n`;
}

export function keys({ jobs }: Rendering): string[] {
  return jobs.map(({ key }) => `${key.region}/${key.namespace}/${key.id}`).sort();
}

export function summaries({ problems }: Rendering): string[] {
  return problems.map(({ summary }) => summary);
}
