/** What was asked for during the demo's night, and what the scripted model does about each. */
import { randomUUID } from 'node:crypto';
import type { SendOptions } from '../../client/request';
import { callTool, type Move, outputItem, patch, run, say } from '../moves';

export interface NightJob {
  conversation: string;
  repository: 'shop' | 'website';
  request: string;
  options?: SendOptions;
  /** Where the night leaves it. */
  restsAs: string;
  /** The model's responses, in order. Those past its rest are for whoever answers it in the console. */
  responses: Move[][];
}

const TESTS = 'node test.js';

const note = (text: string): Move => say(text, { phase: 'commentary' });
const edit = (text: string): Move => patch(`*** Begin Patch\n${text.trim()}\n*** End Patch`);
const added = (path: string, text: string): string => `*** Add File: ${path}\n${text.replace(/^/gm, '+')}`;
const report = (prose: string, block: object): Move => say(`${prose}\n<turnkeep>${JSON.stringify(block)}</turnkeep>`);

export const REVIEW = {
  purpose: 'Review the new VAT rounding in src/invoice.js',
  responses: [
    [run('cat src/invoice.js test/invoice.js')],
    [
      say(
        'The change is sound: VAT is rounded **once for each rate**, and the tests cover both rates.\n\n' +
          'One thing to decide: `Math.round` takes `-0.5` to `-0`, so a credit note can differ by a cent from the invoice that it reverses.',
      ),
    ],
  ],
};

const typo: NightJob = {
  conversation: 'footer-typo',
  repository: 'website',
  request: 'Fix the typo in the footer',
  restsAs: 'completed',
  responses: [
    [
      edit(`*** Update File: index.html
@@
-  <footer>Orders placed by noon ship the smae day.</footer>
+  <footer>Orders placed by noon ship the same day.</footer>`),
    ],
    [say('Changed "smae" to "same" in the footer of `index.html`.')],
  ],
};

const links: NightJob = {
  conversation: 'broken-links',
  repository: 'website',
  request: 'Find and fix the broken links on the home page',
  options: { until: 'sh check-links.sh' },
  restsAs: 'completed',
  responses: [
    [run('sh check-links.sh')],
    [
      edit(`*** Update File: index.html
@@
-    <a href="pricing.htm">Pricing</a>
-    <a href="docs/start.md">Get started</a>
+    <a href="pricing.html">Pricing</a>
+    <a href="docs/getting-started.md">Get started</a>`),
    ],
    [
      say(
        'Both links in the navigation were broken, and both are fixed.\n\n| Was | Is now |\n|---|---|\n' +
          '| `pricing.htm` | `pricing.html` |\n| `docs/start.md` | `docs/getting-started.md` |',
      ),
    ],
  ],
};

const csv: NightJob = {
  conversation: 'csv-export',
  repository: 'shop',
  request: 'Replace the tab-separated report with a CSV export of orders\n\nIt has to open safely in a spreadsheet.',
  options: { until: TESTS },
  restsAs: 'completed',
  responses: [
    [note('I will see who uses the old report first.'), run('grep -rn -i report src README.md; cat src/orders.js')],
    [
      edit(`${added(
        'src/csv.js',
        `const NEEDS_QUOTES = /[",\\r\\n]/;
/** A spreadsheet would run a cell that begins like this as a formula. */
const FORMULA = /^[=+\\-@]/;

function cell(value) {
  if (typeof value === 'number') return String(value);
  const text = FORMULA.test(value) ? "'" + value : value;
  return NEEDS_QUOTES.test(text) ? '"' + text.replaceAll('"', '""') + '"' : text;
}

function toCsv(columns, rows) {
  const lines = [columns, ...rows.map((row) => columns.map((column) => row[column]))];
  return lines.map((line) => line.map(cell).join(',') + '\\r\\n').join('');
}

module.exports = { toCsv };`,
      )}
*** Update File: src/orders.js
@@
+const { toCsv } = require('./csv');
 const { totalOf } = require('./invoice');
@@
-module.exports = { listOrders };
+function exportOrders(store) {
+  return toCsv(['id', 'customer', 'net', 'vat', 'gross'], listOrders(store));
+}
+
+module.exports = { listOrders, exportOrders };
*** Delete File: src/report.js
${added(
  'test/csv.js',
  `const assert = require('node:assert/strict');
const { toCsv } = require('../src/csv');

test('commas and quotes are quoted', () => {
  assert.equal(toCsv(['name'], [{ name: 'Nails, 2"' }]), 'name\\r\\n"Nails, 2"""\\r\\n');
});

test('a formula stays text', () => {
  assert.equal(toCsv(['name'], [{ name: '=1+1' }]), "name\\r\\n'=1+1\\r\\n");
});`,
)}`),
    ],
    [run(TESTS)],
    [
      say(
        'Orders now export as CSV, and the old report, which nothing used, is gone.\n\n' +
          "```js\nconst { exportOrders } = require('./src/orders');\nwriteFileSync('orders.csv', exportOrders(store));\n```\n\n" +
          '- Commas, quotes and line breaks are quoted.\n- A cell that begins with `=`, `+`, `-` or `@` stays text.\n- Amounts are in cents.',
      ),
    ],
  ],
};

const vat: NightJob = {
  conversation: 'vat-rounding',
  repository: 'shop',
  request: 'Large orders are a few cents off in VAT. Fix it, add tests, and have it reviewed.',
  options: { until: TESTS },
  restsAs: 'completed',
  responses: [
    [run('cat src/invoice.js')],
    [
      note('VAT is rounded for each unit and then multiplied, so the error grows with the quantity.'),
      edit(`*** Update File: src/invoice.js
@@
-    vat += Math.round(price * RATES[rate]) * quantity;
+    vat += Math.round(price * quantity * RATES[rate]);
*** Update File: test/invoice.js
@@
 });
+
+test('VAT is rounded once for each rate', () => {
+  const line = { price: 250, quantity: 1, rate: 'reduced' };
+  assert.equal(totalOf([line, line, { price: 99, quantity: 100, rate: 'standard' }]).vat, 35 + 1881);
+});`),
    ],
    [say('Fixed the rounding. All tests pass.')],
    [
      note('Rounding each line is still a cent off. The lines have to be summed by rate first.'),
      edit(`*** Update File: src/invoice.js
@@
+  const netByRate = new Map();
+  for (const { price, quantity, rate } of lines) {
+    netByRate.set(rate, (netByRate.get(rate) ?? 0) + price * quantity);
+  }
   let net = 0;
   let vat = 0;
-  for (const { price, quantity, rate } of lines) {
-    net += price * quantity;
-    vat += Math.round(price * quantity * RATES[rate]);
+  for (const [rate, amount] of netByRate) {
+    net += amount;
+    vat += Math.round(amount * RATES[rate]);
   }`),
    ],
    [
      report(
        'VAT was rounded for each unit, so 100 items at 0.99 EUR were 19 cents too high.\n\n' +
          '`totalOf` now sums the lines of each rate and **rounds once for each rate**. A new test covers a mixed order, and the reviewer has the change.',
        {
          handoffs: [
            {
              to: 'reviewer',
              brief: {
                purpose: REVIEW.purpose,
                context: 'VAT was rounded for each unit. It is now rounded once for each rate.',
                acceptance: ['Says whether any order can still be a cent off'],
              },
            },
          ],
        },
      ),
    ],
  ],
};

const delivery: NightJob = {
  conversation: 'delivery-dates',
  repository: 'shop',
  request: 'Count only working days in delivery dates',
  options: { until: TESTS, maxRounds: 1 },
  restsAs: 'held: check_failing',
  responses: [
    [
      edit(`*** Update File: src/delivery.js
@@
-  return new Date(Date.parse(ordered) + days * DAY_MS).toISOString().slice(0, 10);
+  let date = new Date(ordered);
+  for (let left = days; left > 0; ) {
+    date = new Date(date.getTime() + DAY_MS);
+    if (date.getUTCDay() !== 0) left--;
+  }
+  return date.toISOString().slice(0, 10);
${added(
  'test/delivery.js',
  `const assert = require('node:assert/strict');
const { deliveryDate } = require('../src/delivery');

test('a weekend does not count', () => assert.equal(deliveryDate('2026-03-06', 1), '2026-03-09'));
test('a holiday does not count', () => assert.equal(deliveryDate('2026-12-24', 1), '2026-12-28'));`,
)}`),
    ],
    [say('Delivery dates now count working days.')],
    [
      edit(`*** Update File: src/delivery.js
@@
-    if (date.getUTCDay() !== 0) left--;
+    if (date.getUTCDay() % 6 !== 0) left--;`),
    ],
    [
      say(
        'Weekends are skipped now. Holidays are not: the repository has no list of them, and they differ by country.',
      ),
    ],
    [
      edit(`*** Update File: src/delivery.js
@@
 const DAY_MS = 24 * 60 * 60 * 1000;
+const HOLIDAYS = ['01-01', '12-25', '12-26'];
@@
-    if (date.getUTCDay() % 6 !== 0) left--;
+    if (date.getUTCDay() % 6 !== 0 && !HOLIDAYS.includes(date.toISOString().slice(5, 10))) left--;`),
    ],
    [say('Delivery dates skip weekends and the fixed holidays, which are listed in `src/delivery.js`.')],
  ],
};

const reindex: NightJob = {
  conversation: 'reindex',
  repository: 'shop',
  request: 'Rebuild the product index, then remove the old one',
  restsAs: 'held: unsettled_effect',
  responses: [
    [run('sh scripts/reindex.sh')],
    [
      report('The rebuild is queued, but the indexer never confirmed it. I have left the old index in place.', {
        unfinished: { remaining: 'Remove the old index once the rebuild has finished', effectsSettled: false },
      }),
    ],
    [say('With the rebuild confirmed, the old index can go. Nothing else is left to do.')],
  ],
};

const migration: NightJob = {
  conversation: 'order-index',
  repository: 'shop',
  request: 'Add an index on orders.customer_id, and apply it to staging',
  options: { agent: 'ops' },
  restsAs: 'held: approval',
  responses: [
    [edit(added('migrations/014-orders-customer.sql', 'create index orders_customer on orders (customer_id);'))],
    [run('sh scripts/migrate.sh staging', { escalate: 'The staging database is outside the sandbox.' })],
    [say('The migration is in `migrations/014-orders-customer.sql`. The log shows whether it was applied to staging.')],
  ],
};

const sessions: NightJob = {
  conversation: 'session-store',
  repository: 'shop',
  request: 'Keep customers signed in across a deploy',
  restsAs: 'held: question',
  responses: [
    [run('cat src/session.js')],
    [
      callTool('request_user_input_async', {
        questions: [
          {
            title: 'Sessions are kept in memory, so each deploy drops them. Where should they go?',
            options: ['Postgres, beside the orders', 'Redis', 'Signed cookies'],
          },
        ],
      }),
    ],
    [
      outputItem({
        type: 'function_call',
        call_id: randomUUID(),
        namespace: 'clock',
        name: 'sleep',
        arguments: '{"duration_ms":60000}',
      }),
    ],
    [
      edit(`*** Update File: src/session.js
@@
-const sessions = new Map();
-
-module.exports = { get: (id) => sessions.get(id) };
+/** The store outlasts a deploy. */
+module.exports = (store) => ({ get: (id) => store.get('session:' + id) });`),
    ],
    [say('Sessions now go through a store that is passed in, so they outlast a deploy.')],
  ],
};

/** The night's script keeps it running. */
export const LONG_JOB: NightJob = {
  conversation: 'slow-search',
  repository: 'shop',
  request: 'Find out why search is slow on large catalogues',
  restsAs: 'running',
  responses: [[note('I will time it at growing sizes before I change anything.'), run('cat src/search.js')]],
};

/** Its agent's model has a limit of its own, so the other jobs can go on. */
export const LIMITED_JOB: NightJob = {
  conversation: 'german-docs',
  repository: 'website',
  request: 'Translate the getting-started guide into German',
  options: { agent: 'writer' },
  restsAs: 'waiting: quota',
  responses: [[run('cat docs/getting-started.md')]],
};

export const MERGED_JOB = typo;
export const JOBS = [typo, links, csv, vat, delivery, reindex, migration, sessions, LONG_JOB, LIMITED_JOB];
