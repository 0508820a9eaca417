export default {
  files: (process.env.DROVER_TEST_FILES ?? 'test/**/*.test.ts').split(','),
  extensions: { ts: 'module' },
  nodeArguments: ['--import=tsx'],
  // tsx cannot load TypeScript in a worker thread on Node 20.
  workerThreads: false,
  // Tests spend much of their time waiting for Nomad, so there are more files at once than a small machine has cores.
  concurrency: 4,
  // Reset by every result, so this bounds a hang and not the run.
  timeout: '4m',
};
