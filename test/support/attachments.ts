import { run } from '../../testkit';

export const file = (name, content) => ({ name, bytes: Buffer.from(content) });

/** Where the model was told that the request's files are. */
export const pathsIn = ({ texts }) =>
  texts
    .findLast((text) => text.includes('These files came'))
    .split('\n')
    .slice(1)
    .map((line) => /^- (.*?) \(\d+ bytes, sent as /.exec(line)[1]);

export const readAll = (request) => run(`cat ${pathsIn(request).join(' ')}`);
