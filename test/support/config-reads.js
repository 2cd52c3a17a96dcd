// Loaded into a host with --require. Each read of turnkeep.yaml adds one byte to the file that CONFIG_READS names.
const fs = require('node:fs');

const { readFileSync } = fs;
fs.readFileSync = (file, ...rest) => {
  if (String(file).endsWith('/turnkeep.yaml')) fs.appendFileSync(process.env.CONFIG_READS, '.');
  return readFileSync(file, ...rest);
};
