const { mkdirSync } = require('node:fs');
const { delimiter, dirname, join } = require('node:path');
const { findTemporal } = require('../../dist/worker/temporal/server/find-program');

/** Gets the `temporal` program as a host would, once, and puts it where every test finds it. */
module.exports = async () => {
  process.env.PATH += delimiter + dirname(await findTemporal(null, console.error));
  // Codex reads the user's shell profile and skills, which differ between machines and may take seconds.
  process.env.HOME = join(__dirname, '../../node_modules/.cache/test-user');
  mkdirSync(process.env.HOME, { recursive: true });
  // The tests speak only to loopback, and loading extra certificates doubles the start of each Node process.
  for (const name of ['NODE_EXTRA_CA_CERTS', 'SSL_CERT_FILE', 'SSL_CERT_DIR']) delete process.env[name];
};
