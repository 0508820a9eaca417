export default {
  files: ['test/**/*.test.ts'],
  extensions: { ts: 'module' },
  nodeArguments: ['--import=tsx'],
  // tsx cannot load TypeScript in a worker thread on Node 20.
  workerThreads: false,
  // Reset by every result, so this bounds a hang and not the run.
  timeout: '4m',
};
