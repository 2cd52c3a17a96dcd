import { existsSync } from 'node:fs';
import { homeAt } from '../../../contract/home';
import { HostConnection } from '../../host-connection';
import { findHost } from '../../local-host';
import { shutDownHome } from '../../shut-down';
import { Turnkeep } from '../../turnkeep';
import { EXIT } from '../exit-codes';
import { progress } from '../host-access';
import { onInterrupt } from '../interrupt';
import { tell } from '../output/terminal';
import { counted } from '../output/wording';

export async function run({ now = false }: { now?: boolean }): Promise<number> {
  const home = homeAt();
  const found = now ? null : await findHost(home, undefined, progress);
  if (found) {
    // The host may be on its way down already.
    const turnkeep = new Turnkeep(new HostConnection(found, home, progress, 0));
    const open = await turnkeep.list({ states: ['running', 'held'], limit: 1000 }).catch(() => []);
    const running = open.filter(({ state }) => state === 'running');
    const asking = open.filter(({ approval }) => approval);
    for (const { turn } of asking)
      tell(`${turn} asks for approval. That ends with Codex, and the turn will need a resume.`, 'yellow');
    const stall = found.status.problems?.find(({ reason }) => reason !== 'temporal_reset');
    if (stall)
      tell(`${stall.detail} A turn that has begun may be unable to finish. Not to wait: turnkeep down --now`, 'yellow');
    if (running.length > 0)
      progress(`Letting ${counted(running.length, 'running turn')} finish. Not to wait: turnkeep down --now`);
  }
  onInterrupt('Detached. The shutdown goes on. To hurry it: turnkeep down --now');
  const wasUp = existsSync(home.dir) && (await shutDownHome(home, now, progress));
  tell(
    wasUp
      ? 'The host is down. Any open turns go on at its next start.'
      : 'The host was not up. Nothing is left running.',
  );
  return EXIT.ok;
}
