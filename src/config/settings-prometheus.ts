import type { PrometheusSettings } from '../model/prometheus.js';
import { secretFile, secretFrom } from './secrets.js';
import { type Settings, urlOption } from './settings.js';

export function prometheusSettings({ options, file, env }: Settings): PrometheusSettings {
  const url = urlOption('prometheus-url', options['prometheus-url']);
  const usual =
    url === undefined ? null : { url, token: secretFrom(env, 'DROVER_PROMETHEUS_TOKEN', file.prometheus_token_file) };
  // A token goes only to the address that it was given for.
  const regions = Object.entries(file.regions ?? {}).flatMap(([name, { prometheus_url, prometheus_token_file }]) => {
    const own = urlOption('prometheus-url', prometheus_url);
    const token = prometheus_token_file ? secretFile(prometheus_token_file) : () => undefined;
    const access = own ? { url: own, token } : prometheus_token_file && usual && { ...usual, token };
    return access ? [[name, access] as const] : [];
  });
  return { usual, byRegion: new Map(regions) };
}
