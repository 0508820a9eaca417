/** Pages are whole without this script. It keeps them up to date, filters as one types, and sends actions. */
import { enableActions } from './actions.js';
import { enableFilters } from './filters.js';
import { startUpdates } from './live.js';
import { enableOutput } from './output.js';

if (document.getElementById('live')) {
  startUpdates();
  enableFilters();
  enableActions();
  enableOutput();
}
