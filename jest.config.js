const longFiles = require('./test/long-files');

/** `without` leaves out the long files, and `only` runs nothing else. */
const long = process.env.TURNKEEP_TEST_LONG;

module.exports = {
  roots: ['<rootDir>/test'],
  testMatch:
    long === 'only' ? longFiles : ['**/*.test.ts', ...(long === 'without' ? longFiles.map((file) => `!${file}`) : [])],
  transform: { '\\.ts$': ['@swc/jest', { jsc: { target: 'es2022' } }] },
  // Source that loads a module lazily names it with `.js`, as Node wants.
  moduleNameMapper: { '^(\\.{1,2}/.*)\\.js$': '$1' },
  globalSetup: '<rootDir>/test/support/find-temporal.js',
  // A bound for a hung test, not a measure of speed.
  testTimeout: 120_000,
  // Tests spend much of their time waiting for processes of their own.
  maxWorkers: 4,
};
