/** Fetches a failed task's last output when it is asked for. It goes into the page as text, and never as markup. */
const DEADLINE = 35_000;

interface Task {
  allocation: string;
  version: number;
  task: string;
  stdout: string[];
  stderr: string[];
  problem: { reason: string; summary: string } | null;
}

type Answer = { error: string } | { summary: string; tasks: Task[]; omitted: number };

export function enableOutput(): void {
  document.addEventListener('click', ({ target }) => {
    const url = target instanceof Element ? target.closest<HTMLElement>('[data-output]')?.dataset['output'] : undefined;
    const place = document.querySelector<HTMLElement>('#output > div');
    if (url && place && place.ariaBusy !== 'true') void show(url, place);
  });
}

async function show(url: string, place: HTMLElement): Promise<void> {
  // Live updates leave it alone from now on.
  place.toggleAttribute('data-own', true);
  place.ariaBusy = 'true';
  place.replaceChildren(element('p', 'Reading…', 'soft'));
  const answer = await fetch(url, { signal: AbortSignal.timeout(DEADLINE) })
    .then((response) => response.json() as Promise<Answer>)
    .catch(() => ({ error: 'The operator did not answer.' }));
  place.replaceChildren(...partsOf(answer, url));
  place.ariaBusy = 'false';
  for (const log of place.querySelectorAll('pre')) log.scrollTop = log.scrollHeight;
}

function partsOf(answer: Answer, url: string): HTMLElement[] {
  if ('error' in answer) return [element('p', sentence(answer.error), 'notice bad')];
  const { summary, tasks, omitted } = answer;
  return [
    element('p', sentence(summary), 'soft'),
    ...tasks.flatMap(partsOfTask),
    ...(tasks.some(hidesSome) && !url.includes('secrets=show') ? [secretsButton(url)] : []),
    ...(omitted > 0 ? [element('p', `"drover logs --failed" shows ${omitted} more.`, 'soft')] : []),
  ];
}

function hidesSome({ problem, stdout, stderr }: Task): boolean {
  return problem?.reason === 'withheld' || [...stdout, ...stderr].some((line) => line.includes('(masked)'));
}

function secretsButton(url: string): HTMLElement {
  const asking = new URL(url, location.href);
  asking.searchParams.set('secrets', 'show');
  const button = Object.assign(element('button', 'Show it, with any secrets in it'), {
    id: 'show-secrets',
    type: 'button',
  });
  button.dataset['output'] = asking.href;
  return button;
}

function partsOfTask(one: Task): HTMLElement[] {
  const name = `${one.task} in ${one.allocation.slice(0, 8)}, v${one.version}`;
  const logs = (['stderr', 'stdout'] as const)
    .filter((stream) => one[stream].length > 0)
    .flatMap((stream) => [
      element('h3', `${name}: ${stream}`),
      Object.assign(element('pre', one[stream].join('\n')), { tabIndex: 0 }),
    ]);
  const remark = one.problem?.summary ?? (logs.length === 0 ? 'it printed nothing' : null);
  return remark === null ? logs : [...logs, element('h3', name), element('p', sentence(remark), 'soft')];
}

function sentence(text: string): string {
  return (/^v\d/.test(text) ? text : text.charAt(0).toUpperCase() + text.slice(1)).replace(/\.?$/, '.');
}

function element(tag: string, textContent: string, className = ''): HTMLElement {
  return Object.assign(document.createElement(tag), { textContent, className });
}
