// A whole run names bundles of the test files, which need no tsx: see scripts/bundle-tests.js.
const bundles = process.env.DROVER_TEST_BUNDLES;

export default {
  files: (bundles ?? process.env.DROVER_TEST_FILES ?? 'test/**/*.test.ts').split(','),
  extensions: { js: true, ts: 'module' },
  nodeArguments: bundles ? [] : ['--import=tsx'],
  // tsx cannot load TypeScript in a worker thread on Node 20.
  workerThreads: false,
  // Tests spend much of their time waiting for Nomad, so there are more files at once than a small machine has cores.
  concurrency: 4,
  // Reset by every result, so this bounds a hang and not the run.
  timeout: '4m',
};
