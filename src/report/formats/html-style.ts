/** The report's style sheet. Dark applies to screens only: paper is always light. */
export const STYLE = `
:root { --page: #f6f7f9; --card: #fff; --ink: #1b2230; --soft: #5b6577; --line: #e0e4eb;
  --bad: #c0272d; --warn: #9a5b00; --info: #1f62c4; --good: #17753f; --old: #fde9e9; --new: #e1f5e7; --note: #fdf4df;
  --mono: ui-monospace, SFMono-Regular, Menlo, Consolas, "DejaVu Sans Mono", monospace }
@media screen and (prefers-color-scheme: dark) {
  :root { color-scheme: dark; --page: #10141b; --card: #181e28; --ink: #e5e9f0; --soft: #9aa5b8; --line: #2b3442;
    --bad: #ff8585; --warn: #ecb656; --info: #7fb2ff; --good: #62cf8e; --old: #46232a; --new: #183a2a; --note: #332a17 }
}
* { box-sizing: border-box; margin: 0 }
body { max-width: 62rem; margin: auto; padding: 3rem 1.5rem; background: var(--page); color: var(--ink);
  font: 15px/1.5 system-ui, -apple-system, "Segoe UI", sans-serif; overflow-wrap: anywhere }
ul { padding: 0; list-style: none }
code, pre, tbody, .job, .names { font-family: var(--mono) }
.bad { --tone: var(--bad) } .warn { --tone: var(--warn) } .info { --tone: var(--info) } .good { --tone: var(--good) }
.eyebrow, .meta, footer, em, thead { color: var(--soft) }
.eyebrow b { color: var(--ink) }
h1 { margin: .25rem 0 .4rem; font-size: 1.9rem; line-height: 1.2; letter-spacing: -.02em }
.meta { display: flex; flex-wrap: wrap; gap: 0 1.25rem; font-size: .85rem }
.bar { display: flex; gap: 3px; height: 8px; margin: 1.5rem 0 1rem }
.bar i { min-width: 8px; border-radius: 4px; background: var(--tone) }
.counts { display: flex; flex-wrap: wrap; gap: .25rem 1.75rem; margin-bottom: 2rem; color: var(--soft) }
.counts b { color: var(--tone); font-size: 1.4rem; font-variant-numeric: tabular-nums }
main { display: grid; grid-template-columns: minmax(0, 1fr); gap: .85rem }
article, details { padding: 1rem 1.25rem; border: 1px solid var(--line); border-radius: 10px; background: var(--card) }
h2 { display: flex; flex-wrap: wrap; align-items: baseline; gap: .3rem .7rem; margin-bottom: .4rem; font-size: 1rem }
.badge { padding: .05rem .6rem; border: 1px solid; border-radius: 1rem; color: var(--tone); font-size: .78rem }
.warnings { padding: .55rem .85rem; border-radius: 8px; background: var(--note); font-size: .9rem }
.warnings li::before { content: "Warning: "; color: var(--warn); font-weight: 600 }
article .warnings, table { margin-top: .75rem }
table { width: 100%; border-collapse: collapse; table-layout: fixed; font-size: .8rem }
th, td { padding: .4rem .75rem .4rem 0; text-align: left; vertical-align: top; font-weight: 400 }
thead th:first-child { width: 46% }
tbody tr { border-top: 1px solid var(--line) }
ins, del { padding: .1rem .3rem; border-radius: 4px; text-decoration: none; white-space: pre-wrap }
.old { background: var(--old) } .new { background: var(--new) }
pre { font-size: inherit; white-space: pre-wrap } pre span { display: block; padding: 0 .3rem }
summary { cursor: pointer; font-weight: 600 }
.names { margin-top: .6rem; columns: 17rem; color: var(--soft); font-size: .8rem; line-height: 1.8 }
footer { margin-top: 2rem; font-size: .8rem }
@media screen and (max-width: 40rem) {
  body { padding: 1.5rem .85rem } h1 { font-size: 1.45rem } article, details { padding: .85rem }
  thead { display: none } table, tbody, tr, th, td { display: block } tr { padding: .4rem 0 } th, td { padding: .15rem 0 }
  td[data-side]::before { content: attr(data-side); display: inline-block; width: 3.4rem; color: var(--soft) }
}
@media print {
  body { padding: 0; background: none; font-size: 11pt; print-color-adjust: exact }
  main { display: block } main > * { margin-bottom: .6rem } article, tr { break-inside: avoid }
}
`;
