// Preloaded into each Drover process. It shifts Date by as many milliseconds as the file DROVER_TEST_CLOCK_FILE says.
import { readFileSync } from 'node:fs';

const read = () => Number(readFileSync(process.env.DROVER_TEST_CLOCK_FILE, 'utf8'));
let shift = read();
setInterval(() => (shift = read()), 250).unref();

const trueNow = Date.now;
Date.now = () => trueNow() + shift;
globalThis.Date = new Proxy(Date, {
  construct: (target, args, newTarget) => Reflect.construct(target, args.length > 0 ? args : [Date.now()], newTarget),
});
