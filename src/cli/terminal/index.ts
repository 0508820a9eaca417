export { useColor } from './color.js';
export { ProgressView } from './progress.js';
export { outcomeStyle, resultsTable } from './results.js';
export { table, type Cell } from './table.js';
