/** The two small repositories that the demo's night works on. */
import { execFileSync } from 'node:child_process';
import { mkdirSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';

const TEST_RUNNER = `const { readdirSync } = require('node:fs');

let failures = 0;
globalThis.test = (name, body) => {
  try {
    body();
    console.log('ok    ' + name);
  } catch (error) {
    failures++;
    console.log('FAIL  ' + name + '\\n' + error.message.trim().replace(/^/gm, '      '));
  }
};
for (const file of readdirSync('test')) require('./test/' + file);
process.exit(failures > 0 ? 1 : 0);
`;

export const SHOP = {
  'README.md': '# Shop\n\nOrders, invoices and search. Run the tests with `node test.js`.\n',
  'test.js': TEST_RUNNER,
  'src/invoice.js': `const RATES = { standard: 0.19, reduced: 0.07 };

/** Prices are in cents, without VAT. */
function totalOf(lines) {
  let net = 0;
  let vat = 0;
  for (const { price, quantity, rate } of lines) {
    net += price * quantity;
    vat += Math.round(price * RATES[rate]) * quantity;
  }
  return { net, vat, gross: net + vat };
}

module.exports = { totalOf };
`,
  'src/orders.js': `const { totalOf } = require('./invoice');

function listOrders(store) {
  return store.orders.map((order) => ({ ...order, ...totalOf(order.lines) }));
}

module.exports = { listOrders };
`,
  'src/report.js': `/** The old monthly report, as tab-separated text. */
module.exports = (orders) => orders.map((order) => [order.id, order.gross].join('\\t')).join('\\n');
`,
  'src/delivery.js': `const DAY_MS = 24 * 60 * 60 * 1000;

/** Both dates are YYYY-MM-DD. */
function deliveryDate(ordered, days) {
  return new Date(Date.parse(ordered) + days * DAY_MS).toISOString().slice(0, 10);
}

module.exports = { deliveryDate };
`,
  'src/session.js': 'const sessions = new Map();\n\nmodule.exports = { get: (id) => sessions.get(id) };\n',
  'src/search.js':
    'module.exports = (products, word) =>\n  products.filter(({ name }) => name.toLowerCase().includes(word.toLowerCase()));\n',
  'test/invoice.js': `const assert = require('node:assert/strict');
const { totalOf } = require('../src/invoice');

test('an invoice adds VAT to its lines', () => {
  assert.equal(totalOf([{ price: 1000, quantity: 2, rate: 'standard' }]).gross, 2380);
});
`,
  'scripts/migrate.sh': 'echo "Applied 1 migration to $1 (the demo has no database)."\n',
  'scripts/reindex.sh': 'echo "Queued 48,210 products. The indexer did not confirm."\n',
  'scripts/bench.sh': 'echo "search over $1 products: $(($1 / 900 + 3)) ms"\n',
};

export const WEBSITE = {
  'index.html': `<!doctype html>
<html lang="en">
  <title>The shop</title>
  <nav>
    <a href="pricing.htm">Pricing</a>
    <a href="docs/start.md">Get started</a>
  </nav>
  <img src="hero.jpg" />
  <footer>Orders placed by noon ship the smae day.</footer>
</html>
`,
  'pricing.html': '<!doctype html>\n<title>Pricing</title>\n<p>From 9 EUR a month.</p>\n',
  'docs/getting-started.md': '# Getting started\n\nCreate a shop, add a product, and share its link.\n',
  'check-links.sh': `status=0
for link in $(sed -n 's/.*href="\\([^"]*\\)".*/\\1/p' index.html); do
  if [ -e "$link" ]; then echo "ok      $link"; else echo "BROKEN  $link"; status=1; fi
done
exit $status
`,
};

/** The user's own git settings and hooks have no say in it. */
export function makeRepository(folder: string, files: Record<string, string>): string {
  for (const [name, content] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, name)), { recursive: true });
    writeFileSync(join(folder, name), content);
  }
  const env = { PATH: process.env.PATH, GIT_CONFIG_GLOBAL: '/dev/null', GIT_CONFIG_NOSYSTEM: '1' };
  const git = (...args: string[]): unknown => execFileSync('git', args, { cwd: folder, env, stdio: 'pipe' });
  git('init', '--quiet', '--initial-branch=main');
  git('config', 'user.name', 'Turnkeep demo');
  git('config', 'user.email', 'demo@example.com');
  git('config', 'commit.gpgsign', 'false');
  git('config', 'core.hooksPath', '/dev/null');
  git('add', '--all');
  git('commit', '--quiet', '--message', 'Start');
  return folder;
}
