import { spawn } from 'node:child_process';

/** An opener that has not failed by then has started a browser, and may last as long as that does. */
const OPENER_PATIENCE_MS = 1500;

function opener(): string | null {
  const { BROWSER, DISPLAY, WAYLAND_DISPLAY, WSL_DISTRO_NAME } = process.env;
  if (BROWSER) return BROWSER;
  if (process.platform === 'darwin') return 'open';
  if (WSL_DISTRO_NAME) return 'explorer.exe';
  // With no display, xdg-open would start a text browser, which would use the link up or take over the terminal.
  return DISPLAY || WAYLAND_DISPLAY ? 'xdg-open' : null;
}

/** Resolves with whether a browser seems to have taken the link. */
export function openInBrowser(url: string): Promise<boolean> {
  const program = opener();
  if (program === null) return Promise.resolve(false);
  return new Promise((resolve) => {
    const child = spawn(program, [url], { stdio: 'ignore', detached: true });
    const patience = setTimeout(() => settle(true), OPENER_PATIENCE_MS);
    const settle = (isOpen: boolean): void => {
      clearTimeout(patience);
      child.unref();
      resolve(isOpen);
    };
    child.on('error', () => settle(false)).on('exit', (code) => settle(code === 0));
  });
}
