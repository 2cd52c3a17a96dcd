import { spawn } from 'node:child_process';
import { EventEmitter, once } from 'node:events';
import { codexProgram } from '../../activities/codex/server/program';

/** The real `codex app-server` over stdio, with nothing of Turnkeep in between. */
export async function startBareCodex(env: Record<string, string>) {
  const child = spawn(codexProgram(null), ['app-server'], {
    env: { PATH: process.env.PATH, HOME: env.CODEX_HOME, ...env },
    stdio: ['pipe', 'pipe', 'ignore'],
  });
  const exited = once(child, 'exit');
  const arrivals = new EventEmitter().setMaxListeners(0);
  const messages = [];
  let rest = '';
  let lastId = 0;
  child.stdout.setEncoding('utf8').on('data', (chunk) => {
    const lines = (rest + chunk).split('\n');
    rest = lines.pop();
    for (const line of lines) arrivals.emit('message', messages[messages.push(JSON.parse(line)) - 1]);
  });

  async function waitFor(matches) {
    return (
      messages.find(matches) ??
      new Promise((resolve) => {
        arrivals.on('message', function look(message) {
          if (!matches(message)) return;
          arrivals.off('message', look);
          resolve(message);
        });
      })
    );
  }

  async function call(method, params = undefined) {
    const id = ++lastId;
    child.stdin.write(`${JSON.stringify({ id, method, params })}\n`);
    const reply = await waitFor((message) => message.id === id && !message.method);
    if (reply.error) throw new Error(reply.error.message);
    return reply.result;
  }

  async function endOf(turnId) {
    return (await waitFor(({ method, params }) => method === 'turn/completed' && params.turn.id === turnId)).params
      .turn;
  }

  async function kill() {
    child.kill('SIGKILL');
    await exited;
  }

  await call('initialize', { clientInfo: { name: 'test', version: '0' }, capabilities: { experimentalApi: true } });
  return { call, waitFor, endOf, kill, messages, pid: child.pid! };
}
