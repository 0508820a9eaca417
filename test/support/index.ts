// Everything a test needs. docs/contributing.md has the tour.
//
//   const w = await createWorld(t, { files: { 'web.nomad.hcl': good('web') } });
//   const result = await w.sync();
//   t.is(result.job('web').outcome, 'deployed', result.output);
//   t.is((await w.eu.job('web')).Version, 0);
export * from './command.ts';
export * from './consul.ts';
export * from './eventually.ts';
export * from './executable.ts';
export * from './gitea.ts';
export * from './jobs.ts';
export * from './nomad-api.ts';
export * from './nomad.ts';
export * from './operator.ts';
export * from './ports.ts';
export * from './programs.ts';
export * from './prometheus.ts';
export * from './proxy.ts';
export * from './repo.ts';
export * from './sops.ts';
export * from './world.ts';
