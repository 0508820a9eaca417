/**
 * Nomad decodes the path of `/v1/job/:id`, and then picks a route by how it ends. These are the endings that it knows,
 * from 1.6 to 1.11.
 */
// prettier-ignore
const ROUTES = [
  'action', 'actions', 'allocations', 'deployment', 'deployments', 'dispatch', 'dispatch/payload', 'evaluate',
  'evaluations', 'periodic/force', 'plan', 'revert', 'scale', 'services', 'stable', 'submission', 'summary', 'tag',
  'versions',
];

/** Why Nomad would register a job with this id and then fail to read or stop it, if it would. */
export function idProblem(id: string): string | undefined {
  const route = id.includes('/') && ROUTES.find((name) => id.endsWith(`/${name}`));
  if (route) return `Nomad's API takes the "/${route}" at the end of the id "${id}" for one of its own routes`;
  // Older servers redirect such a path to its tidied form, which is another job's.
  const untidy = id.split('/').some((step) => step === '' || step === '.' || step === '..');
  return untidy ? `Nomad's API can misread the id "${id}", which has a part that is empty, "." or ".."` : undefined;
}
