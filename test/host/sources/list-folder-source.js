// Preloaded into a host, this adds the one line that a contributor would write in worker/sources.ts.
if (process.argv[1] === require.resolve('../../../dist/worker/main.js')) {
  const { FolderSource } = require('tsx/cjs/api').require('./folder-source.ts', module.filename);
  const { SOURCE_TYPES } = require('../../../dist/worker/sources.js');
  SOURCE_TYPES.folder = (host) => new FolderSource(host, process.env.REQUEST_FOLDER);
}
