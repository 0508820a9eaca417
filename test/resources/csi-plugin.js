// A CSI plugin that stores nothing, with just enough gRPC for Nomad to create, register and grow a volume.
// It appends each call about a volume to the file that its argument names.
import { appendFileSync } from 'node:fs';
import { createServer } from 'node:http2';
import { buffer } from 'node:stream/consumers';

const varint = (n) => (n < 128 ? [n] : [(n % 128) + 128, ...varint(Math.floor(n / 128))]);

/** One field of a message: a number, a text, or a message of the given fields. */
function field(number, ...parts) {
  if (typeof parts[0] === 'number') return Buffer.from([number * 8, ...varint(parts[0])]);
  const bytes = Buffer.concat(parts.map((part) => Buffer.from(part)));
  return Buffer.concat([Buffer.from([number * 8 + 2, ...varint(bytes.length)]), bytes]);
}

/** The values of each field, by its number. CSI's requests have only numbers and runs of bytes. */
function decode(bytes = Buffer.alloc(0)) {
  const fields = {};
  let at = 0;
  const next = () => (bytes[at] < 128 ? bytes[at++] : bytes[at++] - 128 + 128 * next());
  while (at < bytes.length) {
    const [tag, value] = [next(), next()];
    (fields[tag >> 3] ??= []).push(tag % 8 === 2 ? bytes.subarray(at, (at += value)) : value);
  }
  return fields;
}

const pair = (number, key, value) => field(number, field(1, key), field(2, value));
const capabilities = (...types) => types.map((type) => field(1, field(1, field(1, type))));
const zone = (number) => field(number, pair(1, 'zone', 'a'));
const sizeIn = (request) => decode(request[2]?.[0])[1]?.[0] ?? 2 ** 30;

const ANSWERS = {
  GetPluginInfo: () => [field(1, 'stand-in.example'), field(2, '1.0.0')],
  // A controller, and topologies.
  GetPluginCapabilities: () => capabilities(1, 2),
  Probe: () => [field(1, field(1, 1))],
  // Create and delete, and expand.
  ControllerGetCapabilities: () => capabilities(1, 9),
  NodeGetCapabilities: () => [],
  NodeGetInfo: () => [field(1, 'node'), zone(3)],
  ValidateVolumeCapabilities: () => [],
  CreateVolume: (request) => [
    field(1, field(1, sizeIn(request)), field(2, `disk-${request[1][0]}`), pair(3, 'made', 'here'), zone(5)),
  ],
  ControllerExpandVolume: (request) => [field(1, sizeIn(request))],
};

/** Where each call about a volume has its secrets. */
const SECRETS = { CreateVolume: 5, ValidateVolumeCapabilities: 5, ControllerExpandVolume: 3, DeleteVolume: 2 };

async function answer(stream, headers) {
  const method = headers[':path'].split('/').at(-1);
  const request = decode((await buffer(stream.iterator({ destroyOnReturn: false }))).subarray(5));
  const secrets = (request[SECRETS[method]] ?? []).map((entry) => String(decode(entry)[2]));
  if (method in SECRETS) appendFileSync(process.argv[2], `${[method, request[1], ...secrets].join(' ')}\n`);
  const wrong = secrets.find((secret) => secret.startsWith('bad'));
  const refusal = wrong ? [3, `cannot log in with ${wrong}`] : method in ANSWERS ? null : [12, 'not implemented'];
  stream.respond({ ':status': 200, 'content-type': 'application/grpc' }, { waitForTrailers: true });
  stream.on('wantTrailers', () =>
    stream.sendTrailers({ 'grpc-status': refusal?.[0] ?? 0, 'grpc-message': refusal?.[1] ?? '' }),
  );
  if (refusal) return stream.end();
  const [head, message] = [Buffer.alloc(5), Buffer.concat(ANSWERS[method](request))];
  head.writeUInt32BE(message.length, 1);
  stream.end(Buffer.concat([head, message]));
}

createServer()
  .on('stream', (stream, headers) => void answer(stream.on('error', console.error), headers).catch(console.error))
  .listen(process.env.CSI_ENDPOINT.replace(/^unix:\/\//, ''));
