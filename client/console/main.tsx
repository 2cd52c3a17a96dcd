import { QueryClientProvider } from '@tanstack/react-query';
import { createRoot } from 'react-dom/client';
import { App } from './app';
import { queries } from './host/queries';
import { signInFromAddress } from './host/session';

const root = createRoot(document.getElementById('root') ?? document.body);

async function start(): Promise<void> {
  const linkProblem = await signInFromAddress();
  root.render(
    <QueryClientProvider client={queries}>
      <App linkProblem={linkProblem} />
    </QueryClientProvider>,
  );
}

// A link that is pasted into an open tab does not load the page again.
addEventListener('hashchange', () => {
  if (location.hash.startsWith('#code=')) void start();
});
void start();
