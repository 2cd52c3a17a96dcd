const { mkdirSync, writeFileSync } = require('node:fs');
const { delimiter, dirname, join } = require('node:path');
const { rootCertificates } = require('node:tls');
const { findTemporal } = require('../../dist/worker/temporal/server/find-program');

/** Gets the `temporal` program as a host would, once, and puts it where every test finds it. */
module.exports = async () => {
  process.env.PATH += delimiter + dirname(await findTemporal(null, console.error));
  // Codex reads the user's shell profile and skills, which differ between machines and may take seconds.
  process.env.HOME = join(__dirname, '../../node_modules/.cache/test-user');
  mkdirSync(process.env.HOME, { recursive: true });
  // The tests speak only to loopback. Extra certificates double the start of each Node process, and Codex reads the
  // system's ten times for each thread, so it gets one.
  delete process.env.NODE_EXTRA_CA_CERTS;
  process.env.SSL_CERT_DIR = join(process.env.HOME, 'no-certificates');
  process.env.SSL_CERT_FILE = join(process.env.HOME, 'one-certificate.pem');
  mkdirSync(process.env.SSL_CERT_DIR, { recursive: true });
  writeFileSync(process.env.SSL_CERT_FILE, rootCertificates[0]);
};
