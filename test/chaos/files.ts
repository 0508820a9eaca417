// The files of a commit.
import { batch, encrypt, type Files, good, idle, type JobOptions, type Prometheus } from '../support/index.ts';
import * as cast from './cast.ts';
import { mark } from './marks.ts';
import { PLANTED } from './secrets.ts';
import type { Draft } from './story.ts';

/** The source's folder in the repository. */
export const FOLDER = 'prod';
/** The datacenter of the node that drains and dies. */
export const SPARE = 'spare';

export interface Props {
  marks: string;
  /** Where a version that works leaves a file for the smoke test, which is named after its allocation. */
  answers: string;
  /** A loopback address that refuses connections. */
  nowhere: string;
  prometheus?: Prometheus;
}

const STAY = 'exec sleep 7200';
const PREFER_SPARE = `affinity {\n attribute = "\${node.datacenter}"\n value = "${SPARE}"\n weight = 100\n}`;
const RESCHEDULE = { unlimited: true, delay: '5s', delay_function: 'constant' };

const UPDATES: Record<string, JobOptions['update']> = {
  canary: { canary: 1 },
  measured: { canary: 1 },
};

const READS_PASSWORD = `template {
  data = "{{ with nomadVar \\"nomad/jobs/reader\\" }}PASSWORD={{ .password }}\\nREAD={{ .revision }}{{ end }}"
  destination = "secrets/env"
  env = true
  splay = "0s"
  wait {
    min = "1s"
    max = "4s"
  }
}`;

/** What sets one service apart. Those that fail print their secret, or have Nomad quote it. */
function traits(id: string, revision: string, { marks, answers, nowhere, prometheus }: Props): JobOptions {
  const works = cast.isGood(revision);
  if (id === 'measured') return { script: `${prometheus!.publish('error_ratio', works ? 0 : 1)}; ${STAY}` };
  if (id === 'smoked') return { script: works ? `: > ${answers}/$NOMAD_ALLOC_ID; ${STAY}` : STAY };
  if (id === 'reader') {
    const check = 'case "$READ" in *bad) echo "cannot log in with $PASSWORD" >&2; exit 3;; esac';
    return { script: `${check}; ${mark(marks, id, 'read', '$READ')}; ${STAY}`, inTask: READS_PASSWORD, logs: true };
  }
  if (id !== 'api') return { script: works ? STAY : 'exit 1' };
  const download = `artifact {\n source = "${nowhere}/api.tgz"\n options {\n sig = var.dsn\n }\n}`;
  const inTask = `meta {\n dsn = var.dsn\n}\n${!works && parseInt(revision) % 2 ? download : ''}`;
  return { script: works ? STAY : 'echo "cannot reach $NOMAD_META_dsn" >&2; exit 1', inTask, logs: !works };
}

function service(id: string, revision: string, props: Props): string {
  const { script, ...rest } = traits(id, revision, props);
  const bad = revision.endsWith('-bad');
  // A rollout that takes a moment gives people time to abort it.
  const pace = id === 'reverting' && !bad && { min_healthy_time: '1s' };
  const hcl = good(id, {
    ...{ version: revision, bad, logs: false, ...rest, script: `${mark(props.marks, id, 'start')}; ${script}` },
    update: { auto_revert: cast.AUTO_REVERTING.includes(id), ...UPDATES[id], ...pace },
    ...(!bad && { reschedule: RESCHEDULE }),
    ...(cast.regionsOf(id).includes('us') && { inJob: PREFER_SPARE }),
  });
  return id === 'api' ? `variable "dsn" {\n  type = string\n}\n\n${hcl}` : hcl;
}

function smokeTest({ marks, answers }: Props): string {
  const note = (what: 'start' | 'done') => mark(marks, cast.SMOKE_TEST, what, '$NOMAD_META_drover_version');
  const ask = `if [ -e ${answers}/$one ]; then ${note('done')}; exit 0; fi`;
  const script = `${note('start')}; IFS='|'; for try in 1 2 3; do for one in $NOMAD_META_drover_allocs; do ${ask}; done; sleep 0.3; done; exit 1`;
  const inJob = 'datacenters = ["dc1"]\nparameterized {\n meta_required = ["drover_version", "drover_allocs"]\n}';
  return batch(cast.SMOKE_TEST, script, { inJob });
}

export function jobFile(id: string, revision: string, props: Props): string {
  if (id in cast.SERVICES || cast.BYSTANDERS.includes(id)) return service(id, revision, props);
  if (id === cast.SMOKE_TEST) return smokeTest(props);
  if (id !== cast.MIGRATION) return idle(id, { version: revision });
  const work = cast.isGood(revision) ? `sleep 0.5; ${mark(props.marks, id, 'done')}` : 'exit 1';
  return batch(id, `${mark(props.marks, id, 'start')}; ${work}`, { version: revision });
}

/** Encrypting again would change the file. */
const ciphertexts = new Map<string, Promise<string>>();

async function resourceFile(id: string, revision: string): Promise<[string, string]> {
  const items = (password: string) => `revision: "${revision}"\npassword: "${password}"\n`;
  const name = id.slice(id.indexOf('/') + 1);
  if (id.startsWith('namespace/')) return [`${id}.hcl`, `name = "${name}"\ndescription = "${revision}"\n`];
  if (id.startsWith('node-pool/')) return [`${id}.hcl`, `node_pool "${name}" {\n  description = "${revision}"\n}\n`];
  if (id.startsWith('acl-policy/')) {
    return [`${id}.json`, JSON.stringify({ Name: name, Description: revision, Rules: 'node { policy = "read" }' })];
  }
  if (id === cast.UNREAD_VARIABLES[0]) return [`${id}.yaml`, items(PLANTED['the value of a plain Variable'])];
  const text = items(PLANTED[id === cast.PASSWORD ? "the reader's password" : 'the value of an encrypted Variable']);
  if (!ciphertexts.has(text)) ciphertexts.set(text, encrypt(text));
  return [`${id}.sops.yaml`, await ciphertexts.get(text)!];
}

const SETTINGS: Record<string, string> = {
  staged: 'stages = [["eu"], ["us"]]',
  canary: 'promote_after = "2s"',
  api: `depends_on = ["${cast.MIGRATION}"]`,
  [cast.TENANT]: 'namespace = "shop"',
  smoked: `verify_for = "1s"\n[[jobs.verify]]\nname = "smoke"\njob = "${cast.SMOKE_TEST}"`,
};

function measuring({ bound = 0.1, slip }: Draft): string {
  const query = `${slip?.typo === 'metric' ? 'eror' : 'error'}_ratio{alloc=~"\${allocs}"}`;
  return `verify_for = "1s"\n[[jobs.verify]]\nname = "errors"\nquery = '${query}'\nmax = ${bound}\nevery = "1s"`;
}

/** Relative to drover.toml. */
function placeOf(id: string, { folders, slip }: Draft): string {
  const folder = (slip?.id === id && slip.folder) || folders[id] || (cast.SHARED.includes(id) ? '../common' : 'jobs');
  return `${folder}/${id}.nomad.hcl`;
}

function settingsFile(draft: Draft): string {
  const ids = Object.keys(draft.revisions);
  const jobs = ids.flatMap((id) => {
    const regions = cast.regionsOf(id);
    const own = id === 'measured' ? measuring(draft) : SETTINGS[id];
    const lines = [regions.includes('us') && id !== 'staged' && `regions = ${JSON.stringify(regions)}`, own];
    if (cast.isResource(id) || !lines.some(Boolean)) return [];
    return ['[[jobs]]', `path = "${placeOf(id, draft)}"`, ...lines.filter(Boolean)].join('\n');
  });
  const kinds = new Set(ids.filter(cast.isResource).map((id) => id.split('/')[0]));
  const resources = [...kinds].map((kind) => `[[resources]]\nkind = "${kind}"\npath = "${kind}"`);
  const wide = `[[resources]]\nkind = "variable"\npath = "${cast.UNREAD_VARIABLES[0]}.yaml"\nregions = ["eu", "us"]`;
  return [
    `name = "chaos"\n${draft.slip?.typo === 'key' ? 'prnue' : 'prune'} = true\nconcurrency = 16\nexclude = ["attic"]`,
    '[defaults]\nheal_after = "1s"',
    `[[jobs]]\npath = "${draft.slip?.typo === 'path' ? '../comon' : '../common'}"`,
    ...jobs,
    ...resources,
    ...(kinds.has('variable') ? [wide] : []),
    '',
  ].join('\n\n');
}

export async function filesOf(draft: Draft, props: Props): Promise<Files> {
  const files: Files = { 'drover.toml': settingsFile(draft), 'attic/README.md': 'Nothing here is deployed.\n' };
  for (const [id, revision] of Object.entries(draft.revisions)) {
    const [path, text] = cast.isResource(id)
      ? await resourceFile(id, revision)
      : [placeOf(id, draft), jobFile(id, revision, props)];
    const isMistyped = draft.slip?.id === id && draft.slip.typo === 'job';
    files[path] = isMistyped ? text.replace(`job "${id}"`, `job ${id}"`) : text;
  }
  return Object.fromEntries(Object.entries(files).map(([path, text]) => [`${FOLDER}/${path}`, text]));
}
