import { readdirSync } from 'node:fs';
import js from '@eslint/js';
import globals from 'globals';
import tseslint from 'typescript-eslint';

/** Which folders of src/ each folder may import. Data flows one way: source, render, decide, reconcile, report. */
const MAY_IMPORT = {
  model: ['glob'],
  timing: ['model'],
  glob: [],
  http: ['model'],
  toml: ['model'],
  config: ['model', 'toml', 'glob'],
  source: ['model', 'timing', 'http'],
  consul: ['model', 'http'],
  prometheus: ['model', 'http'],
  gotemplate: ['model', 'timing'],
  levant: ['model', 'consul', 'gotemplate'],
  pack: ['model', 'gotemplate'],
  nomad: ['model', 'http'],
  render: ['model', 'timing', 'toml', 'glob', 'levant', 'pack'],
  ledger: ['model', 'timing', 'nomad', 'decide'],
  decide: ['model'],
  cluster: ['model', 'timing', 'nomad', 'consul', 'prometheus', 'ledger'],
  kinds: ['model', 'timing', 'config', 'render', 'nomad', 'consul', 'prometheus', 'ledger', 'decide', 'cluster'],
  reconcile: ['model', 'timing', 'config', 'render', 'nomad', 'ledger', 'decide', 'cluster', 'kinds'],
  control: ['model', 'timing', 'nomad', 'ledger', 'decide', 'cluster', 'kinds'],
  environments: [
    'model',
    'timing',
    'config',
    'toml',
    'source',
    'levant',
    'render',
    'nomad',
    'ledger',
    'decide',
    'cluster',
  ],
  report: ['model', 'timing', 'http', 'source', 'decide', 'ledger'],
  wiring: ['model', 'config', 'source', 'levant', 'render', 'nomad', 'cluster', 'kinds', 'reconcile', 'report'],
  operator: [
    'model',
    'timing',
    'config',
    'source',
    'nomad',
    'ledger',
    'decide',
    'cluster',
    'reconcile',
    'control',
    'report',
    'wiring',
  ],
  web: ['model', 'timing', 'http', 'config', 'decide', 'control', 'report', 'operator'],
};
MAY_IMPORT.cli = Object.keys(MAY_IMPORT);

const unlisted = readdirSync(new URL('src', import.meta.url), { withFileTypes: true }).find(
  (entry) => entry.isDirectory() && !(entry.name in MAY_IMPORT),
);
if (unlisted) throw new Error(`src/${unlisted.name}/ has no import rules. Add it to MAY_IMPORT in eslint.config.js.`);

/** The packages that the pure folders may import. Everything else could do I/O. */
const PURE = { model: ['@exodus/bytes/encoding-lite.js', 'fastest-levenshtein'], decide: ['croner', 'json-diff'] };

const NO_CLOCK_OR_CHANCE = [
  {
    selector:
      "MemberExpression[object.name='Date'][property.name='now'], NewExpression[callee.name='Date'][arguments.length=0]",
    message: 'The time is an argument here.',
  },
  { selector: "MemberExpression[object.name='Math'][property.name='random']", message: 'This code is pure.' },
];

/** These files deal in dates: what people read, files' times, and what other machines have signed. */
const READS_THE_DATE = [
  'cli/{commands/advance,commands/drift,remote/look,terminal/progress}',
  'cluster/identities',
  'gotemplate/template',
  'nomad/{clock,login}',
  'operator/fetcher',
  'reconcile/{reconciler,work}',
  'report/{forges/github-app,forges/notes,forges/transport,notify/notifier,notify/post,statuses/reporter}',
  'source/{cache-slot,checkout,disk,lfs,registries}',
  'web/{people,sessions,webhook-proof,dashboard/browser/times}',
];

function forbiddenImports(folder) {
  const allowed = MAY_IMPORT[folder];
  const forbidden = Object.keys(MAY_IMPORT).filter((other) => other !== folder && !allowed.includes(other));
  const message = `${folder}/ may import ${allowed.length > 0 ? `only ${allowed.join(', ')}` : 'no other folder'}.`;
  const patterns = forbidden.length > 0 ? [{ regex: `^(\\.\\./)+(${forbidden.join('|')})/`, message }] : [];
  if (folder in PURE) {
    const packages = ['\\.', ...PURE[folder].map((name) => `${name}$`)].join('|');
    patterns.push({ regex: `^(?!${packages})`, message: `${folder}/ is pure: it imports no I/O.` });
  }
  return patterns;
}

function folderRules(folder) {
  const patterns = forbiddenImports(folder);
  // no-restricted-imports does not see import(). A selector's pattern cannot hold a bare slash.
  const syntax = patterns.map(({ regex, message }) => ({
    selector: `ImportExpression[source.value=/${regex.replaceAll('/', '\\x2f')}/]`,
    message,
  }));
  syntax.push({ selector: "ImportExpression[source.type!='Literal']", message: 'Name the module in plain text.' });
  if (folder !== 'model') {
    syntax.push({ selector: "TSAsExpression Identifier[name='Redacted']", message: 'Pass the text through redact().' });
  }
  const rules = {
    'no-restricted-imports': ['error', { patterns }],
    'no-restricted-syntax': ['error', ...syntax],
  };
  if (folder in PURE) {
    rules['no-restricted-syntax'].push(...NO_CLOCK_OR_CHANCE);
    rules['no-restricted-globals'] = [
      'error',
      'process',
      'fetch',
      'setTimeout',
      'setInterval',
      'performance',
      'console',
    ];
  }
  return { files: [`src/${folder}/**/*.ts`], rules };
}

export default tseslint.config(
  { ignores: ['dist', 'test/.built', 'test/.grouped', 'test/**/fixtures'] },
  js.configs.recommended,
  tseslint.configs.recommended,
  {
    languageOptions: { globals: globals.node },
    rules: {
      eqeqeq: ['error', 'always', { null: 'ignore' }],
      '@typescript-eslint/no-unused-vars': ['error', { ignoreRestSiblings: true, argsIgnorePattern: '^_' }],
    },
  },
  { files: ['**/*.cjs'], rules: { '@typescript-eslint/no-require-imports': 'off' } },
  {
    files: ['src/**/*.ts'],
    languageOptions: { parserOptions: { projectService: true, tsconfigRootDir: import.meta.dirname } },
    rules: {
      'max-lines': ['error', { max: 300, skipBlankLines: true, skipComments: true }],
      'max-lines-per-function': ['error', { max: 60, skipBlankLines: true, skipComments: true }],
      '@typescript-eslint/explicit-function-return-type': ['error', { allowExpressions: true }],
      '@typescript-eslint/no-floating-promises': 'error',
      '@typescript-eslint/no-misused-promises': 'error',
      '@typescript-eslint/no-unsafe-assignment': 'error',
      '@typescript-eslint/no-unsafe-member-access': 'error',
      '@typescript-eslint/no-unsafe-return': 'error',
    },
  },
  {
    files: ['src/**/*.ts'],
    ignores: READS_THE_DATE.map((files) => `src/${files}.ts`),
    rules: {
      'no-restricted-properties': [
        'error',
        { object: 'Date', property: 'now', message: 'A clock can be set. Use performance.now() or nomad.now().' },
      ],
    },
  },
  ...Object.keys(MAY_IMPORT).map(folderRules),
);
