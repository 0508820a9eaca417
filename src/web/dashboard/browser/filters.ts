import { refresh } from './live.js';

const TYPING_PAUSE = 120;

/** The address always says what is shown, so that it can be shared or reloaded. */
export function enableFilters(): void {
  let timer: number | undefined;
  const apply = (event: Event): void => {
    const form = event.target instanceof Element ? event.target.closest<HTMLFormElement>('#filters') : null;
    if (!form) return;
    if (event.type === 'submit') event.preventDefault();
    const url = new URL(location.pathname, location.href);
    for (const [name, value] of new FormData(form))
      if (typeof value === 'string' && value) url.searchParams.set(name, value);
    history.replaceState(null, '', url);
    clearTimeout(timer);
    if (event.target instanceof HTMLInputElement) timer = setTimeout(refresh, TYPING_PAUSE);
    else refresh();
  };
  document.addEventListener('input', apply);
  document.addEventListener('submit', apply);
  document.addEventListener('keydown', (event) => {
    const search = document.getElementById('search');
    const typing = event.target instanceof Element && event.target.matches('input, select');
    if (event.key !== '/' || !search || typing || event.ctrlKey || event.metaKey) return;
    event.preventDefault();
    search.focus();
  });
}
