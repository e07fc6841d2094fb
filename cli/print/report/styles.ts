export const STYLES = `
:root {
  color-scheme: light dark;
  --page: #f5f5f2; --surface: #fff; --line: #e8e8e3; --edge: #b4b7bd; --text: #1d2026; --muted: #626772;
  --accent: #3556c9; --warn: #8a5a00; --mark: #fdf3c4;
}
@media (prefers-color-scheme: dark) {
  :root {
    --page: #14161a; --surface: #1c1f25; --line: #2d313a; --edge: #5b6270; --text: #e5e7eb; --muted: #9aa1ad;
    --accent: #8ea8ff; --warn: #edbd5e; --mark: #3a3316;
  }
}
body {
  max-width: 60rem; margin: 2rem auto; padding: 0 1rem; background: var(--page); color: var(--text);
  font: 15px/1.5 system-ui, sans-serif; overflow-wrap: break-word; print-color-adjust: exact;
}
h1 { margin: 0; font-size: 1.7rem; }
h2 { margin: 0 0 .5rem; font-size: 1.05rem; }
p { margin: .3rem 0 0; }
header p, .scroll ~ p, .detail, .tiles, th { color: var(--muted); }
.scroll ~ p, .detail, .legend, th { font-size: .85rem; }
header .warning { margin-top: .75rem; padding: .5rem .9rem; border-radius: 8px; background: var(--mark); color: var(--warn); }
section {
  margin-top: 1rem; padding: 1.1rem 1.3rem; border: 1px solid var(--line); border-radius: 10px;
  background: var(--surface); break-inside: avoid;
}
.tiles { display: grid; grid-template-columns: repeat(auto-fit, minmax(7rem, 1fr)); gap: 1rem; }
.tiles b { display: block; color: var(--text); font-size: 1.7rem; line-height: 1.2; }
.stack { display: flex; gap: 2px; margin: 1.1rem 0 .5rem; }
.stack i { min-width: 4px; height: 14px; border-radius: 3px; }
.legend span { display: inline-block; margin-right: 1rem; }
.legend i { display: inline-block; width: .7em; height: .7em; margin-right: .4em; border-radius: 2px; }
i, rect { background: var(--tone); fill: var(--tone); }
.main, .approved { --tone: var(--accent); }
.earlier, .cancelled { --tone: var(--edge); }
.track, .pending { --tone: var(--line); }
.accepted { --tone: #3fa372; }
.defaulted { --tone: #9b7fd4; }
.in_review, .failures .main { --tone: #eaa92f; }
.rejected { --tone: #b5708f; }
.failed { --tone: #d9534f; }
.scroll { overflow-x: auto; }
table { width: 100%; border-collapse: collapse; font-variant-numeric: tabular-nums; }
th, td { padding: .4rem 0 .4rem 1rem; text-align: right; white-space: nowrap; }
th { font-weight: 400; line-height: 1.25; vertical-align: bottom; white-space: normal; }
td { border-top: 1px solid var(--line); }
tr > :first-child { width: 24%; padding-left: 0; text-align: left; }
tr > :nth-child(2) { width: 28%; min-width: 6rem; text-align: left; }
.detail td { padding-top: 0; border: 0; white-space: normal; overflow-wrap: anywhere; }
.text th, .text td { width: auto; min-width: 0; text-align: left; white-space: normal; overflow-wrap: anywhere; }
svg { display: block; }
.curve { overflow: visible; }
polyline { fill: none; stroke: var(--tone); stroke-width: 2; vector-effect: non-scaling-stroke; }
circle { fill: var(--accent); }
text { fill: var(--muted); font-size: 12px; }
.amount { font-size: 10px; text-anchor: middle; }
/* A row's figures would not fit on one line, so each stands under its name and bar, with its own heading. */
@media (width < 720px) {
  body { margin: 1rem auto; padding: 0 .6rem; }
  section { padding: .9rem 1rem; }
  table, tbody { display: block; }
  tr { display: flex; flex-wrap: wrap; gap: .2rem 1rem; padding: .5rem 0; border-top: 1px solid var(--line); }
  tr:first-child, tr.detail { padding: 0 0 .4rem; border: 0; }
  th:not(.legend) { display: none; }
  th, td { padding: 0; border: 0; text-align: left; white-space: normal; overflow-wrap: anywhere; }
  tr > :first-child, tr > :nth-child(2) { width: 100%; }
  td[data-heading]::before { display: block; color: var(--muted); font-size: .75rem; content: attr(data-heading); }
}
`;
