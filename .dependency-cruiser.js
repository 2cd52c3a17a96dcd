module.exports = {
  forbidden: [{ name: 'no-import-circle', severity: 'error', from: {}, to: { circular: true } }],
  // Imports of types count too: a reader has to follow them.
  options: { tsPreCompilationDeps: true, moduleSystems: ['es6'], exclude: 'node_modules' },
};
