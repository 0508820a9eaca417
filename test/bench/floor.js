// node floor.js drift|sync ADDRESS FILE: only the calls that a reconciler with a record for each job cannot avoid.
// It reads no Git and no job file, decides nothing, and prints how many jobs it got through.
import { readFileSync } from 'node:fs';
import http from 'node:http';

const [mode, address, file] = process.argv.slice(2);
const { hostname, port } = new URL(address);
const agent = new http.Agent({ keepAlive: true });
/** As many as Drover has in flight. */
const AT_ONCE = 24;
/** About the size of a real one. */
const RECORD = { Items: { format: '1', json: 'x'.repeat(1200) } };

function call(method, path, body) {
  return new Promise((resolve, reject) => {
    const request = http.request({ hostname, port, agent, method, path }, (response) => {
      let text = '';
      response.setEncoding('utf8').on('data', (chunk) => (text += chunk));
      response.on('end', () => (response.statusCode === 200 ? resolve(JSON.parse(text)) : reject(new Error(text))));
    });
    request.on('error', reject).end(body && JSON.stringify(body));
  });
}

async function each(items, work) {
  const queue = items.values();
  const worker = async () => {
    for (const item of queue) await work(item);
  };
  await Promise.all(Array.from({ length: AT_ONCE }, worker));
  return items.length;
}

async function drift() {
  const [, records] = await Promise.all([call('GET', '/v1/jobs'), call('GET', '/v1/vars?prefix=drover/jobs/')]);
  return each(records, ({ Path }) => call('GET', `/v1/var/${Path}`));
}

function sync() {
  return each(JSON.parse(readFileSync(file, 'utf8')), async (source) => {
    const job = await call('POST', '/v1/jobs/parse', source);
    const intent = await call('PUT', `/v1/var/floor/${job.ID}?cas=0`, RECORD);
    await call('POST', '/v1/jobs', { Job: job, EnforceIndex: true, JobModifyIndex: 0 });
    await call('PUT', `/v1/var/floor/${job.ID}?cas=${intent.ModifyIndex}`, { Items: { ...RECORD.Items, done: 'yes' } });
  });
}

console.log(await { drift, sync }[mode]());
agent.destroy();
