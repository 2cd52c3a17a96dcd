import { existsSync } from 'node:fs';
import { serveStatic } from '@hono/node-server/serve-static';
import { Hono } from 'hono';
import { packageFile } from '../../../contract/home';
import { Rejection } from './rejection';

const POLICY = [
  "default-src 'none'",
  "script-src 'self'",
  "style-src 'self'",
  "img-src 'self' blob:",
  "connect-src 'self'",
  "base-uri 'none'",
  "form-action 'none'",
  "frame-ancestors 'none'",
];

/** On every answer, so that nothing that the host serves can be framed, embedded or run by another page. */
export const BROWSER_HEADERS = {
  'content-security-policy': POLICY.join('; '),
  'cross-origin-opener-policy': 'same-origin',
  'cross-origin-resource-policy': 'same-origin',
  'referrer-policy': 'no-referrer',
  'x-content-type-options': 'nosniff',
  'x-frame-options': 'DENY',
};

/** The page's own files. They hold no secret, and a browser asks for them before it has a session. */
export function consoleFiles(): Hono {
  const root = packageFile('dist/console');
  const app = new Hono();
  app.get('/', (context) => context.redirect('ui/'));
  app.get('/ui', (context) => context.redirect('ui/'));
  if (existsSync(root)) {
    app.get(
      '/ui/*',
      serveStatic({
        root,
        precompressed: true,
        rewriteRequestPath: (path) => path.slice('/ui'.length),
        onFound: (_, context) => {
          // An asset's name has a hash of its content.
          const isAsset = context.req.path.startsWith('/ui/assets/');
          context.header('cache-control', isAsset ? 'max-age=31536000, immutable' : 'no-cache');
          context.header('vary', 'Accept-Encoding');
        },
      }),
    );
  }
  app.get('/ui/*', () => {
    throw new Rejection(404, 'not_found', 'The console has no such file. Its page is at /ui/.');
  });
  return app;
}
