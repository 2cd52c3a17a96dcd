import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { Client, Connection } from '@temporalio/client';
import { hang, run, say } from '../../testkit';
import { doctor, turnkeep } from '../support/command';
import { arm } from '../support/faults';
import { HostRig } from './host-rig';
import { CHAT_TYPES } from './servers';
import type { SendFault } from './servers/chat-server';
import type { LarkServer } from './servers/lark-server';
import { picture } from './picture';
import { latch, until } from '../support/until';

let rig: HostRig;
beforeAll(async () => void (rig = await HostRig.start()));
afterAll(() => rig.close());

const HOUR_MS = 3_600_000;
const states = ({ deliveries }) => deliveries.map(({ state }) => state);

test('an answer in many parts arrives whole and in order, and sits through a rate limit', () =>
  rig.each(async (me) => {
    const words = Array.from({ length: me.type === 'lark' ? 9000 : 1500 }, (_, index) => `w${index}`);
    const before = me.server.sendTimesMs.length;
    me.server.faults.push('limit');
    const turn = await me.turn(me.ask(words.join(' ')));
    expect(me.texts().join(' ').split(/ +/)).toEqual(words);
    expect(states(turn)).toEqual(me.texts().map(() => 'confirmed'));
    const [limited, first, second] = me.server.sendTimesMs.slice(before);
    expect(first - limited).toBeGreaterThanOrEqual(2000);
    expect(second - first).toBeGreaterThanOrEqual(me.type === 'lark' ? 200 : 990);
  }));

describe('an answer', () => {
  test.concurrent('with six tables, which is refused as it is, arrives once in a plainer form', () =>
    rig.each(async (me) => {
      if (me.type !== 'lark') me.server.faultsByWord.set('table1', ['refuse_rich']);
      const tables = [1, 2, 3, 4, 5, 6].map((table) => `| name | is |\n|-|-|\n| table${table} | here |`);
      await me.turn(me.ask(tables.join('\n\n')));
      expect(me.replies()).toMatchObject([{ rich: false }]);
      expect(me.texts()[0].match(/table\d \| here/g)).toHaveLength(6);
    }),
  );

  test.concurrent('to a message that vanishes as it is sent blocks no later one', () =>
    rig.each(async (me) => {
      me.server.beforeSend = (body) => {
        if (body.includes('orphan')) me.server.remove(first, { missed: true });
      };
      const [first, second] = [me.ask('orphan'), me.ask('second')];
      await me.turn(second);
      // Slack takes a message whatever became of the one that asked.
      if (me.type === 'slack') return expect(me.texts()).toEqual(['orphan', 'second']);
      expect(states(await me.turn(first, 'withdrawn', 'deleted'))).toEqual(['failed']);
      expect(me.texts()).toEqual(['second']);
    }),
  );

  test.concurrent.each(['lose_answer', 'lose_request'] as const)('is not doubled after %s', (fault) =>
    rig.each(async (me) => {
      const word = fault.replace('_', '');
      me.server.faultsByWord.set(word, [fault]);
      const turn = await me.turn(me.ask(word));
      expect(states(turn)).toEqual([me.type === 'telegram' ? 'unknown' : 'confirmed']);
      expect(me.texts()).toEqual(me.type === 'telegram' && fault === 'lose_request' ? [] : [word]);
    }),
  );

  test.concurrent('that is unknown is shown, and is sent again only when a person says so', async () => {
    const me = rig.person('telegram');
    const cue = rig.cue(() => say('doubtful'));
    const faults: SendFault[] = ['lose_request', 'lose_request'];
    me.server.faultsByWord.set('doubtful', faults);
    const { turn } = await me.turn(me.post(cue));
    expect((await turnkeep(rig.host, ['show', turn])).stdout).toContain(`turnkeep resend ${turn} reply/1/1`);
    expect(await turnkeep(rig.host, ['resend', turn, 'reply/9/9'])).toMatchObject({ code: 2 });
    expect(await turnkeep(rig.host, ['resend', turn, 'reply/1/1'])).toMatchObject({ code: 0 });
    await until(async () => faults.length === 0 && states(await rig.host.turnkeep.turn(turn).show())[0] === 'unknown');
    me.post('/ls');
    await me.hears('/resend #');
    me.server.redeliver(me.post('/resend'));
    await me.hears('Sending again');
    expect(me.texts().filter((text) => text === 'doubtful')).toHaveLength(1);
    await expect(rig.host.turnkeep.turn(turn).resend()).rejects.toMatchObject({ code: 'conflict' });
    expect(rig.requests(cue)).toHaveLength(1);
  });
});

describe('a host that dies', () => {
  test('after the services took its replies doubles none, catches up in order, and ignores a replay hours later', async () => {
    const people = CHAT_TYPES.map((type) => rig.person(type));
    const [taken, dead] = [new Set(), latch()];
    for (const { server } of people) server.afterSend = () => (taken.add(server), dead.opened);
    const ids = people.map((me) => me.ask('taken'));
    await until(() => taken.size === 3);
    await rig.host.kill('host');
    dead.open();
    for (const { server } of people) server.afterSend = undefined;
    rig.journal.exec(`UPDATE chat_inbox SET receivedAt = receivedAt - ${8 * HOUR_MS}`);

    const image = await picture('blue');
    const cue = rig.cue(({ images }) => say(`${images.length} image`));
    const missed = people.map((me) => [
      me.ask('missed', { missed: true }),
      (me.post({ image, missed: true }), me.post({ text: cue, missed: true })),
    ]);

    await rig.up();
    for (const [index, me] of people.entries()) {
      await me.turn(missed[index][1]);
      await me.turn(ids[index]);
      me.server.redeliver(ids[index]);
      await me.turn(me.ask('last'));
      expect(states(await me.turn(ids[index]))).toEqual([me.type === 'telegram' ? 'unknown' : 'confirmed']);
      expect(me.texts()).toEqual(['taken', 'missed', '1 image', 'last']);
    }
  });

  test('after marking a part, before sending it, sends it once', async () => {
    const me = rig.person('slack');
    await arm(rig.host, 'part-marked', 'host');
    const id = me.ask('marked');
    await rig.host.exited();
    expect(me.texts()).toEqual([]);
    await rig.up();
    await me.turn(id);
    expect(me.texts()).toEqual(['marked']);
  });
});

describe('a service', () => {
  test('whose connection goes silent is connected to again, and what was written or recalled meanwhile counts', () =>
    rig.each(async (me) => {
      const busy = rig.cue(me.type === 'telegram' ? () => say('before') : hang);
      const first = me.post(busy);
      await (me.type === 'telegram' ? me.turn(first) : until(() => rig.requests(busy).length));
      me.server.goSilent();
      me.server.remove(first, { missed: true });
      await me.turn(me.ask('after', { missed: true }));
      if (me.type === 'telegram') return expect(me.texts()).toEqual(['before', 'after']);
      await me.turn(first, 'withdrawn', 'deleted');
      expect(me.texts()).toEqual(['after']);
    }));

  test('that is down makes turns wait, and they go on when it is back', () =>
    rig.each(async (me) => {
      const { open, opened } = latch();
      const [slow, next] = [rig.cue(() => opened.then(() => say('kept'))), rig.cue(() => say('queued'))];
      const ids = [me.post(slow), me.post(next)];
      await until(() => rig.requests(slow).length);
      await me.turn(ids[1], 'queued');
      await me.server.down();
      open();
      for (const id of ids) await me.turn(id, 'waiting', 'source');
      expect(rig.requests(next)).toEqual([]);
      ids.push(me.ask('meanwhile', { missed: true }));
      await me.server.up();
      for (const id of ids) await me.turn(id);
      expect([me.texts().sort(), rig.requests(slow).length]).toEqual([['kept', 'meanwhile', 'queued'], 1]);
    }));

  test('that takes a reply and is then down for over an hour does not get it twice', () =>
    rig.each(
      async (me) => {
        me.server.afterSend = () => ((me.server.afterSend = undefined), me.server.down());
        const id = me.ask('taken');
        const { turn } = await me.turn(id, 'waiting', 'source');
        rig.journal.exec(`UPDATE chat_parts SET sentAt = sentAt - ${1.1 * HOUR_MS} WHERE owner = '${turn}'`);
        me.server.clockOffsetMs = 1.1 * HOUR_MS;
        await me.server.up();
        expect([states(await me.turn(id)), me.texts()]).toEqual([['confirmed'], ['taken']]);
      },
      ['lark', 'slack'],
    ));

  test('that revokes the secret makes the turn wait until the running host is given the new one', async () => {
    const waiting = new Set();
    await rig.each(async (me) => {
      const id = me.post(rig.cue(() => (me.server.revoke(), say('after all'))));
      await me.turn(id, 'waiting', 'source');
      await until(async () =>
        (await rig.host.turnkeep.status()).sources.some(
          ({ name, error }) => name === me.type && /secret|revoked|Unauthorized|auth failed/.test(error ?? ''),
        ),
      );
      if (waiting.add(me).size === 3) rig.saveSecrets();
      await me.turn(id);
      expect(me.texts()).toEqual(['after all']);
    });
  });

  test('that takes the bot but refuses its connection fails the doctor, with the reason that the host was given', async () => {
    rig.config.sources.deaf = { ...rig.config.sources.slack, appTokenEnv: 'SLACK_BOT_TOKEN' };
    rig.saveConfig();
    const error = await until(
      async () => (await rig.host.turnkeep.status()).sources.find(({ name }) => name === 'deaf')?.error,
    );
    const found = await doctor(rig.host);
    delete rig.config.sources.deaf;
    rig.saveConfig();
    expect(found).toMatchObject({
      code: 1,
      'source deaf': { state: 'failure', detail: error },
      'source slack': { state: 'ok' },
    });
  });

  test('that leaves the config is let go, and one that joins it is connected', async () => {
    const { telegram } = rig.config.sources;
    delete rig.config.sources.telegram;
    rig.config.sources.unset = { ...telegram, tokenEnv: 'NOT_SET' };
    rig.saveConfig();
    await until(async () =>
      (await rig.host.turnkeep.status()).sources.some(({ error }) => error?.includes('NOT_SET is not set')),
    );
    const me = rig.person('telegram');
    const id = me.ask('back');
    const other = rig.person('lark');
    await other.turn(other.ask('the others go on'));
    expect(me.server.acknowledged).not.toContain(id);

    delete rig.config.sources.unset;
    rig.config.sources.telegram = telegram;
    rig.saveConfig();
    await me.turn(id);
  });
});

test("no secret is in Temporal's history, the journal, the logs or a command's environment", async () => {
  rig.saveSecrets();
  // Its refusal repeats the token.
  (rig.servers.lark as LarkServer).expireTokens();
  const cue = rig.cue(({ step }) => (step === 0 ? run('env') : say('listed')));
  await rig.each(async (me) => void (await me.turn(me.post(cue))));
  const printed = rig.requests(cue).flatMap(({ toolOutputs }) => toolOutputs);
  expect(printed).toEqual(Array(3).fill(expect.stringContaining('PATH=')));
  expect(rig.host.model.requests.filter(({ rawBody }) => rawBody.includes('s3cret'))).toEqual([]);

  const { temporal } = await rig.host.turnkeep.status();
  const connection = await Connection.connect({ address: temporal.address! });
  const client = new Client({ connection, namespace: temporal.namespace! });
  let histories = '';
  for await (const { workflowId, runId } of client.workflow.list()) {
    const history = await client.workflow.getHandle(workflowId, runId).fetchHistory();
    histories += JSON.stringify(history).replace(/"data":"([^"]*)"/g, (_, data) =>
      Buffer.from(data, 'base64').toString(),
    );
  }
  await connection.close();
  expect(histories).toContain('listed');
  expect(histories).not.toContain('s3cret');

  const files = readdirSync(rig.host.dir, { recursive: true, withFileTypes: true }).filter((entry) => entry.isFile());
  const holding = (words: string) =>
    files
      .filter(({ parentPath, name }) => !name.endsWith('.lock') && readFileSync(join(parentPath, name)).includes(words))
      .map(({ name }) => name);
  expect(holding('[secret]')).toContain('host.log');
  expect(holding('s3cret')).toEqual(['secrets.env']);
});
