import test, { type ExecutionContext } from 'ava';
import { type Browser, type BrowserContextOptions, chromium, type Page } from 'playwright-core';
import { onPath } from './programs.ts';

const NAMES = ['chromium', 'chromium-browser', 'google-chrome'];
const ADVICE = 'Install Chromium, or set DROVER_TEST_CHROMIUM to its path.';
const OFFLINE = [
  ...['--disable-gpu', '--disable-quic', '--no-first-run', '--no-proxy-server'],
  ...['--disable-background-networking', '--disable-component-update', '--disable-sync'],
  '--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost',
];

const executablePath = process.env.DROVER_TEST_CHROMIUM || NAMES.flatMap((name) => onPath(name, process.env))[0];
const skipping = !executablePath && process.env.CI !== 'true';
if (skipping) console.error(`No browser was found, so the dashboard's browser tests are skipped. ${ADVICE}`);

/** `test`, for a test that needs a browser. Without one it is skipped, except under CI=true, where it fails. */
export const browserTest = skipping ? test.skip : test;

let browser: Promise<Browser> | undefined;
let users = 0;

/** The tests that run at one time share a browser, and the last to end closes it. */
function shareBrowser(t: ExecutionContext): Promise<Browser> {
  if (!executablePath) throw new Error(`No browser was found. ${ADVICE}`);
  const shared = (browser ??= chromium.launch({ executablePath, args: OFFLINE }));
  users++;
  t.teardown(async () => {
    if (--users > 0) return;
    browser = undefined;
    await (await shared).close();
  });
  return shared;
}

/** A page with cookies of its own. The test fails if its script throws, or it breaks its content security policy. */
export async function openPage(t: ExecutionContext, options?: BrowserContextOptions): Promise<Page> {
  const context = await (await shareBrowser(t)).newContext(options);
  context.setDefaultTimeout(90_000);
  const page = await context.newPage();
  const faults: string[] = [];
  page.on('pageerror', (error) => faults.push(String(error)));
  page.on('console', (message) => /Content.Security.Policy/i.test(message.text()) && faults.push(message.text()));
  t.teardown(async () => {
    await context.close();
    if (faults.length > 0) throw new Error(`The page had faults:\n${faults.join('\n')}`);
  });
  return page;
}
