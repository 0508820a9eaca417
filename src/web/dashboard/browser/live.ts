/**
 * Asks for the page again every second, and changes only what differs. Unlike a stream, this passes through any proxy,
 * moves between replicas, and holds none of a browser's six connections to a host.
 */
import { Idiomorph } from 'idiomorph';
import { showRelativeTimes } from './times.js';

const INTERVAL = 1000;
const DEADLINE = 10_000;

let etag = '';
let timer: number | undefined;
let latest: AbortController | undefined;

export function startUpdates(): void {
  showRelativeTimes(document);
  document.addEventListener('visibilitychange', refresh);
  timer = setTimeout(refresh, INTERVAL);
}

/** Updates the page now. An answer still on its way may be for an earlier search, and is dropped. */
export function refresh(): void {
  clearTimeout(timer);
  latest?.abort();
  if (document.hidden) return;
  const own = (latest = new AbortController());
  const deadline = setTimeout(() => own.abort(), DEADLINE);
  void update(own.signal)
    .catch(() => false)
    .then((answered) => {
      clearTimeout(deadline);
      if (own !== latest || document.hidden) return;
      document.getElementById('offline')?.toggleAttribute('hidden', answered);
      showRelativeTimes(document);
      timer = setTimeout(refresh, INTERVAL);
    });
}

async function update(signal: AbortSignal): Promise<boolean> {
  const headers: HeadersInit = etag ? { 'If-None-Match': etag } : {};
  const response = await fetch(location.href, { signal, headers, redirect: 'manual' });
  if (response.status === 304) return true;
  if (response.type === 'opaqueredirect') {
    // The session has ended, here or at a proxy.
    location.reload();
    return true;
  }
  const page = new DOMParser().parseFromString(await response.text(), 'text/html');
  const [shown, fresh] = [document.getElementById('live'), page.getElementById('live')];
  if (!shown || !fresh || signal.aborted) return false;
  etag = response.headers.get('ETag') ?? '';
  document.title = page.title;
  showRelativeTimes(fresh);
  morph(shown, fresh);
  return true;
}

function morph(shown: HTMLElement, fresh: HTMLElement): void {
  const focused = document.activeElement;
  const isInUse = (node: Node): boolean => node === focused && focused.matches('input, select');
  const isOwn = (node: Node): boolean => node instanceof Element && node.hasAttribute('data-own');
  void Idiomorph.morph(shown, fresh, { callbacks: { beforeNodeMorphed: (node) => !isInUse(node) && !isOwn(node) } });
  // Moving a row takes the focus from what is in it, and a button goes once its action is done.
  if (!(focused instanceof HTMLElement) || focused === document.activeElement) return;
  const heir = document.querySelector<HTMLElement>('#job-tools button') ?? document.getElementById('main');
  (focused.isConnected ? focused : heir)?.focus({ preventScroll: true });
}
