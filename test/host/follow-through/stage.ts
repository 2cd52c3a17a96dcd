import { rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import type { Turn } from '../../../client/turn';
import { homeAt } from '../../../contract/home';
import { say } from '../../../testkit';
import { QUICK, type Rig } from '../../support/rig';
import { latch, until } from '../../support/until';

/** The one bundled model that calls its tools directly, which leaves other lines in a rollout file. */
export const PLAIN = 'gpt-5.5';
/** Codex's default model. */
export const CODE_MODE = 'gpt-6.3-astra';

export const withBlock = (prose: string, block: unknown) => `${prose}\n<turnkeep>${JSON.stringify(block)}</turnkeep>`;
export const reporting = (prose: string, block: unknown) => say(withBlock(prose, block));
export const briefFor = (purpose: string, context = 'See the diff') => ({
  purpose,
  context,
  acceptance: ['It is done'],
});

export function setAgents(rig: Rig, agents: object) {
  rig.host.configure({ timings: QUICK, agents });
}

/** The turn's records as SQLite has them. */
export function recordsOf(rig: Rig, { name }: Turn) {
  return rig.journal((db) => db.prepare('SELECT * FROM records WHERE turn = ? ORDER BY seq').all(name)) as {
    type: string;
    key: string;
    data: string;
  }[];
}

export function dataOf(rig: Rig, turn: Turn, type: string) {
  return recordsOf(rig, turn).flatMap((record) => (record.type === type ? [JSON.parse(record.data)] : []));
}

export function spoilBlob(rig: Rig, { blob }: { blob: string }, bytes: string | Buffer | null = 'spoiled') {
  const path = join(homeAt(rig.host.home).blobs, blob);
  rmSync(path);
  if (bytes !== null) writeFileSync(path, bytes);
}

/** Does what the journal's triggers forbid, as a damaged disk could. */
export function rewriteRecords(rig: Rig, sql: string, ...values: unknown[]) {
  rig.journal((db) =>
    db
      .transaction(() => {
        const triggers = db
          .prepare("SELECT name, sql FROM sqlite_schema WHERE type = 'trigger' AND tbl_name = 'records'")
          .all() as { name: string; sql: string }[];
        for (const { name } of triggers) db.exec(`DROP TRIGGER ${name}`);
        expect(db.prepare(sql).run(...values).changes).toBe(1);
        for (const trigger of triggers) db.exec(trigger.sql);
      })
      .immediate(),
  );
}

/**
 * A response of the model, and a way to act between the end of its run and the turn's next decision. The host records
 * a run's end without Temporal, so freezing Temporal holds that moment open.
 */
export function gapAfter(rig: Rig, response) {
  const asked = latch();
  const frozen = latch();
  return {
    response: async (request) => {
      asked.open();
      await frozen.opened;
      return typeof response === 'function' ? response(request) : response;
    },
    async meanwhile<T>(turn: Turn, act: () => T | Promise<T>) {
      await asked.opened;
      const pid = (await rig.turnkeep.status()).temporal.pid!;
      const ended = dataOf(rig, turn, 'run_ended').length;
      process.kill(pid, 'SIGSTOP');
      try {
        frozen.open();
        await until(() => dataOf(rig, turn, 'run_ended').length > ended);
        return await act();
      } finally {
        process.kill(pid, 'SIGCONT');
      }
    },
  };
}

/** Resolves when the stop is on record. `ended` resolves when it has been carried out. */
export async function beginStop(rig: Rig, turn: Turn) {
  const ended = turn.stop();
  await until(() => dataOf(rig, turn, 'stop').length > 0);
  return { ended };
}

/** Codex's config for the server in `mcp-server.js`, whose tool `note` appends to `file`. */
export function mcpServer(name: string, file: string) {
  return `[mcp_servers.${name}]
command = ${JSON.stringify(process.execPath)}
args = ${JSON.stringify([join(__dirname, 'mcp-server.js'), file])}
required = true
startup_timeout_sec = 90
default_tools_approval_mode = "approve"
`;
}
