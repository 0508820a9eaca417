import js from '@eslint/js';
import globals from 'globals';
import tseslint from 'typescript-eslint';

/** Which folders of src/ each folder may import. Data flows one way: source, render, decide, reconcile, report. */
const MAY_IMPORT = {
  model: [],
  timing: [],
  toml: ['model'],
  config: ['model', 'toml'],
  source: ['model'],
  levant: ['model'],
  nomad: ['model'],
  render: ['model', 'toml', 'levant'],
  ledger: ['model', 'nomad'],
  decide: ['model'],
  reconcile: ['model', 'timing', 'config', 'render', 'nomad', 'ledger', 'decide'],
  report: ['model', 'timing', 'decide', 'reconcile'],
  wiring: ['model', 'config', 'source', 'levant', 'render', 'nomad', 'reconcile', 'report'],
  operator: ['model', 'timing', 'config', 'source', 'nomad', 'ledger', 'decide', 'reconcile', 'report', 'wiring'],
};
const FOLDERS = [...Object.keys(MAY_IMPORT), 'cli'];

/** The packages that the pure folders may import. Everything else could do I/O. */
const PURE = { model: [], decide: ['croner', 'json-diff'] };

function importRules(folder) {
  const forbidden = FOLDERS.filter((other) => other !== folder && !MAY_IMPORT[folder].includes(other));
  const patterns = [
    { regex: `^(\\.\\./)+(${forbidden.join('|')})/`, message: `${folder}/ may import only: ${MAY_IMPORT[folder]}` },
  ];
  if (folder in PURE) {
    const allowed = ['\\.', ...PURE[folder].map((name) => `${name}$`)].join('|');
    patterns.push({ regex: `^(?!${allowed})`, message: `${folder}/ is pure: it imports no I/O` });
  }
  return { files: [`src/${folder}/**/*.ts`], rules: { 'no-restricted-imports': ['error', { patterns }] } };
}

export default tseslint.config(
  { ignores: ['dist', 'test/**/fixtures'] },
  js.configs.recommended,
  tseslint.configs.recommended,
  {
    languageOptions: { globals: globals.node },
    rules: {
      eqeqeq: ['error', 'always', { null: 'ignore' }],
      '@typescript-eslint/no-unused-vars': ['error', { ignoreRestSiblings: true, argsIgnorePattern: '^_' }],
    },
  },
  {
    files: ['src/**/*.ts'],
    languageOptions: { parserOptions: { projectService: true, tsconfigRootDir: import.meta.dirname } },
    rules: {
      '@typescript-eslint/explicit-function-return-type': ['error', { allowExpressions: true }],
      '@typescript-eslint/no-floating-promises': 'error',
      '@typescript-eslint/no-misused-promises': 'error',
      '@typescript-eslint/no-unsafe-assignment': 'error',
      '@typescript-eslint/no-unsafe-member-access': 'error',
      '@typescript-eslint/no-unsafe-return': 'error',
    },
  },
  ...Object.keys(MAY_IMPORT).map(importRules),
  {
    files: ['src/{decide,model}/**/*.ts'],
    rules: {
      'no-restricted-globals': ['error', 'process', 'fetch', 'setTimeout', 'setInterval', 'performance', 'console'],
      'no-restricted-syntax': [
        'error',
        {
          selector:
            "MemberExpression[object.name='Date'][property.name='now'], NewExpression[callee.name='Date'][arguments.length=0]",
          message: 'The time is an argument here.',
        },
        { selector: "MemberExpression[object.name='Math'][property.name='random']", message: 'This code is pure.' },
      ],
    },
  },
);
