import { refresh } from './live.js';

const TOAST_TIME = 8000;

function element<T extends HTMLElement>(selector: string): T {
  const found = document.querySelector<T>(selector);
  if (!found) throw new Error(`The page has no ${selector}`);
  return found;
}

export function enableActions(): void {
  const dialog = document.querySelector<HTMLDialogElement>('#confirm');
  if (!dialog) return;
  // A copy, since a live update can give the button to a newer version while the dialog is open.
  let asked: DOMStringMap = {};
  let opener = '';
  document.addEventListener('click', ({ target }) => {
    const button = target instanceof Element ? target.closest<HTMLElement>('button[data-action]') : null;
    if (!button) return;
    asked = { ...button.dataset };
    opener = button.id;
    fill(button);
    dialog.showModal();
  });
  element('#confirm-cancel').addEventListener('click', () => dialog.close());
  // The button is often gone after its action, which would leave the keyboard at the top of the page.
  dialog.addEventListener('close', () => (document.getElementById(opener) ?? element('#main')).focus());
  dialog.addEventListener('submit', (event) => {
    event.preventDefault();
    const own = asked;
    void confirm(dialog, own, () => dialog.open && asked === own);
  });
}

function fill({ dataset, textContent, className }: HTMLElement): void {
  element<HTMLFormElement>('#confirm form').reset();
  element('#confirm-title').textContent = dataset['title'] ?? '';
  element('#confirm-effect').textContent = dataset['effect'] ?? '';
  element('#confirm-error').hidden = true;
  element('#confirm-cancel').textContent = 'Cancel';
  Object.assign(element('#confirm-submit'), { disabled: false, textContent, className: className || 'primary' });
  for (const field of document.querySelectorAll<HTMLElement>('[data-only]')) {
    field.hidden =
      field.dataset['only'] !== dataset['action'] || Boolean(dataset['kind'] && field.dataset['only'] === 'retry');
  }
}

/** A request that has been sent cannot be taken back. Its answer must not touch a dialog that was opened since. */
async function confirm(
  dialog: HTMLDialogElement,
  { url = '', version, commit }: DOMStringMap,
  isShowing: () => boolean,
): Promise<void> {
  const submit = element<HTMLButtonElement>('#confirm-submit');
  const form = new FormData(element<HTMLFormElement>('#confirm form'));
  submit.disabled = true;
  element('#confirm-cancel').textContent = 'Close, and let it finish';
  const { summary, error } = await send(url, {
    reason: form.get('reason') || undefined,
    for: form.get('for') || undefined,
    restart: form.has('restart') || undefined,
    recheck: form.has('recheck') || undefined,
    commit: commit || undefined,
    version: version ? Number(version) : undefined,
  });
  refresh();
  if (isShowing() && summary === undefined) {
    submit.disabled = false;
    element('#confirm-cancel').textContent = 'Cancel';
    Object.assign(element('#confirm-error'), { hidden: false, textContent: error });
    return;
  }
  if (isShowing()) dialog.close();
  toast(summary ?? error ?? '');
}

async function send(url: string, body: object): Promise<{ summary?: string; error?: string }> {
  try {
    const headers = { 'Content-Type': 'application/json' };
    const response = await fetch(url, { method: 'POST', headers, body: JSON.stringify(body) });
    return (await response.json()) as { summary?: string; error?: string };
  } catch {
    return { error: 'The operator did not answer. It may have acted all the same: look at the history first.' };
  }
}

let toastTimer: number | undefined;

function toast(text: string): void {
  element('#toast').textContent = text;
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => element('#toast').replaceChildren(), TOAST_TIME);
}
