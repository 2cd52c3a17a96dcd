import { addToLog } from '../../activities/journal/log/log';
import { postMessage, postReply } from '../../activities/journal/replies/outbox';
import { deliveriesOf } from '../../activities/journal/replies/parts';
import { answerTo, askApproval, closeApproval } from '../../activities/journal/runs/approvals';
import { resume } from '../../activities/journal/runs/controls';
import { resumesOf } from '../../activities/journal/runs/resumes';
import { until } from '../support/until';
import { CHAT_TYPES, type Reply, STRANGER } from './servers';
import { SourceRig } from './source-rig';

const LONG = Array.from({ length: 9000 }, (_, index) => `word${index} 好`).join('\n');
const PAST_LARKS_DEDUPE = 'UPDATE chat_parts SET sentAt = sentAt - 7200000';
const labelled = (reply: Reply, label: string) => reply.buttons.find((button) => button.label === label)!;
const filesIn = (rig: SourceRig) => rig.server.replies().flatMap(({ file }) => file ?? []);

describe.each(CHAT_TYPES)('on %s', (type) => {
  const story = (name: string, run: (rig: SourceRig) => Promise<unknown>, own = {}) =>
    test.concurrent(name, () => SourceRig.with(type, run, own));
  /** How many copies of a message there are after a kill. Telegram cannot say whether it took one. */
  const copiesAfter = (kill: string) => (type === 'telegram' && kill === 'before' ? 0 : 1);

  describe('a file', () => {
    for (const kill of ['before', 'after'] as const) {
      story(`of a long answer follows its opening, once, with a kill ${kill} the service takes it`, async (rig) => {
        const turn = await rig.ask();
        postReply(rig.journal, turn, 'first-1', LONG);
        void rig.deliver(turn).catch(() => undefined);
        await new Promise((resolve) => {
          rig.server.afterSend = () => {
            rig.server.afterSend = undefined;
            resolve(rig.killAtSend(kill));
          };
        });
        await rig.deliver(turn);
        const copy = { name: expect.stringMatching(/^answer-\w+\.md$/), bytes: Buffer.from(LONG) };
        expect(filesIn(rig)).toEqual(Array(copiesAfter(kill)).fill(copy));
        expect(rig.texts().filter(Boolean)).toEqual([expect.stringMatching(/^word0 好\n[^]*follows as a file/)]);
        expect(deliveriesOf(rig.journal, turn.name).map(({ state }) => state)).toEqual([
          'confirmed',
          type === 'telegram' ? 'unknown' : 'confirmed',
        ]);
      });
    }

    story('that is refused gives way to the rest as text', async (rig) => {
      const turn = await rig.ask();
      const words = LONG.split('\n').slice(0, type === 'lark' ? 6000 : 1300);
      rig.server.afterSend = () => void (rig.server.replies().length === 1 && rig.server.faults.push('refuse'));
      postReply(rig.journal, turn, 'first-1', words.join('\n'));
      await rig.deliver(turn);
      expect([
        filesIn(rig),
        rig
          .texts()
          .join('\n')
          .match(/word\d+ 好/g),
      ]).toEqual([[], words]);
      expect(deliveriesOf(rig.journal, turn.name)[1].state).toBe('failed');
    });

    story('answers /log once, though the command comes twice and the host is killed', async (rig) => {
      const turn = await rig.ask();
      addToLog(rig.journal, rig.run(turn), {
        id: 'c',
        kind: 'command',
        text: 'npm test',
        output: '3 passed',
        exitCode: 0,
      });
      const killed = rig.killAtSend('after', () => rig.journal.run(PAST_LARKS_DEDUPE));
      const command = rig.server.post('/log');
      await killed;
      rig.server.redeliver(command);
      await rig.quiet();
      await until(() => !rig.journal.get("SELECT 1 FROM chat_parts WHERE state IN ('reserved', 'sent')"));
      expect(filesIn(rig).map(({ bytes }) => String(bytes))).toEqual([
        expect.stringContaining('exit 0\n    npm test\n    3 passed\n'),
      ]);
    });
  });

  describe('a button', () => {
    async function asksApproval(rig: SourceRig, turn, run, id: string) {
      askApproval(rig.journal, run, { id, kind: 'command', subject: `run ${id}`, reason: null });
      const notice = await rig.hold(turn, 'approval', `approval/${id}`);
      return { ...notice };
    }

    story("takes an allowed person's press, in its own chat, once, despite a kill", async (rig) => {
      const turn = await rig.ask({ group: 1, mention: true, text: 'go' });
      const notice = await asksApproval(rig, turn, rig.run(turn), 'a1');
      expect(notice.buttons.map(({ label }) => label)).toEqual(['Approve', 'Deny', 'Stop']);
      const elsewhere = rig.server.posts.get(rig.server.post({ group: 2, text: 'hello' }))!.chat;
      rig.server.press(notice, labelled(notice, 'Approve'), STRANGER);
      rig.server.press({ ...notice, chat: elsewhere }, labelled(notice, 'Approve'));
      // As of another message that had the same number before the journal was restored.
      const stale = JSON.stringify(labelled(notice, 'Approve')).replace(/[0-9a-f]{16}/, '0'.repeat(16));
      rig.server.press(notice, JSON.parse(stale));
      await rig.quiet();
      expect(answerTo(rig.journal, turn.name, 'a1')).toBeNull();

      const killed = rig.killAtSend('after');
      const again = rig.server.press(notice, labelled(notice, 'Deny'), 2);
      await killed;
      again();
      rig.server.press(notice, labelled(notice, 'Stop'));
      expect(await rig.hears('pressed already')).toMatchObject({ thread: notice.thread });
      expect([answerTo(rig.journal, turn.name, 'a1')?.approved, rig.fresh(turn).stop]).toEqual([false, null]);
      expect(rig.texts().filter((text) => /Denied|already/.test(text))).toHaveLength(2);
    });

    story('that is stored at a kill counts afterwards, unless its person is no longer allowed', async (rig) => {
      const turn = await rig.ask({ group: 1, mention: true, text: 'go' });
      const notice = await asksApproval(rig, turn, rig.run(turn), 'a1');
      await rig.stall();
      const file = { name: 'a.log', bytes: Buffer.from('a') };
      const withFile = rig.server.post({ group: 1, mention: true, text: 'read', file });
      rig.server.press(notice, labelled(notice, 'Deny'), 2);
      await until(() => rig.server.acknowledged.has('press1'));
      rig.server.press(notice, labelled(notice, 'Approve'));
      await until(() => rig.server.acknowledged.has('press2'));
      expect(answerTo(rig.journal, turn.name, 'a1')).toBeNull();

      await rig.start(() => rig.configure({ allow: [rig.server.userId(1)] }));
      await until(() => answerTo(rig.journal, turn.name, 'a1'));
      expect(answerTo(rig.journal, turn.name, 'a1')!.approved).toBe(true);
      expect([(await rig.admitted(withFile)).files, rig.turns().length]).toEqual([[['a.log', 'a']], 2]);
    });

    story('of an earlier approval does not answer a later one, and a used one goes away', async (rig) => {
      const turn = await rig.ask();
      const run = rig.run(turn);
      const first = await asksApproval(rig, turn, run, 'a1');
      closeApproval(rig.journal, run, 'a1', null);
      const second = await asksApproval(rig, turn, run, 'a2');
      rig.server.press(first, labelled(first, 'Approve'));
      await rig.hears('no longer asks for that');
      expect(answerTo(rig.journal, turn.name, 'a2')).toBeNull();
      rig.server.press(second, labelled(second, 'Approve'));
      await until(() => rig.server.replies().find(({ id }) => id === second.id)!.buttons.length === 0);
      expect([answerTo(rig.journal, turn.name, 'a2')?.approved, (await rig.hears('run a2')).text]).toEqual([
        true,
        second.text,
      ]);
    });

    story('resumes its own hold and no later one, and stops its turn', async (rig) => {
      const turn = await rig.ask();
      const first = await rig.hold(turn, 'unknown_effect', 'one');
      resume(rig.journal, rig.settings, turn.name, 'cli', undefined);
      const second = await rig.hold(turn, 'unknown_effect', 'two');
      rig.server.press(first, labelled(first, 'Resume'));
      await rig.hears('has moved on');
      rig.server.press(second, labelled(second, 'Resume'));
      await rig.hears('Resuming');
      expect(resumesOf(rig.journal, turn.name)).toHaveLength(2);
      rig.server.press(first, labelled(first, 'Stop'));
      await until(() => rig.fresh(turn).stop);
    });
  });

  story('/merge and /discard do nothing where the source does not allow them', async (rig) => {
    const turn = await rig.ask();
    rig.journal.run('UPDATE turns SET startedAt = ?', Date.now());
    rig.finish(turn);
    for (const command of ['merge', 'discard']) rig.server.post(`/${command}`);
    await until(() => rig.texts().length === 2);
    expect(rig.texts()).toEqual(['merge', 'discard'].map((name) => expect.stringContaining(`may not ${name}`)));
  });

  describe('a question', () => {
    const options = ['Postgres', `<!channel> ${'long '.repeat(30)}`];
    async function asks(rig: SourceRig, turn, id = 'q') {
      postMessage(rig.journal, turn, 'first-1', { id, text: `Which ${id}?`, isQuestion: true, options });
      await rig.deliver(turn);
      return { ...(await rig.hears(`Which ${id}?`)) };
    }
    const answersOf = (rig: SourceRig, { name }) => resumesOf(rig.journal, name).map(({ text }) => text);

    story("is answered by an option's whole text, and not by one of an earlier question", async (rig) => {
      const turn = await rig.ask();
      const first = await asks(rig, turn);
      await rig.hold(turn, 'question');
      resume(rig.journal, rig.settings, turn.name, 'cli', 'neither');
      const second = await asks(rig, turn, 'r');
      await rig.hold(turn, 'question', 'question/2');
      rig.server.press(first, first.buttons[0]);
      await rig.hears('no longer asks that');
      rig.server.press(second, second.buttons[1]);
      expect(await rig.hears('Answered')).toMatchObject({ mentions: false });
      expect(answersOf(rig, turn)).toEqual(['neither', options[1]]);
    });

    story('is answered by a reply, which needs no mention, and the next reply is a request', async (rig) => {
      const turn = await rig.ask({ group: 1, mention: true, text: 'go' });
      const question = await asks(rig, turn);
      await rig.hold(turn, 'question');
      const where = type === 'slack' ? { group: 1, thread: question.thread! } : { group: 1, replyTo: question.id };
      if (type === 'slack') rig.server.post({ ...where, from: 2, text: 'no idea, ask Ops' });
      const reply = rig.server.post({ ...where, text: 'SQLite,  please' });
      await until(() => answersOf(rig, turn).length);
      await rig.start();
      rig.server.redeliver(reply);
      await rig.ask({ ...where, mention: true, text: 'and then' });
      expect([answersOf(rig, turn), rig.turns().length]).toEqual([['SQLite,  please'], 2]);
    });

    story("whose answer comes too late for the run becomes the chat's next turn", async (rig) => {
      for (const [from, isOver] of [false, true].entries()) {
        const turn = await rig.ask({ from: from + 1, text: 'go' });
        const question = await asks(rig, turn, `q${from}`);
        const end = () => (postReply(rig.journal, turn, 'first-1', 'Tell me'), rig.finish(turn));
        if (isOver) end();
        rig.server.press(question, question.buttons[0], from + 1);
        await rig.hears(`Answered #${turn.seq}`);
        if (!isOver) end();
        const next = rig.turns().at(-1)!;
        expect([next.title, next.conversation, await rig.source.check(next)]).toEqual([
          'Postgres',
          turn.conversation,
          'current',
        ]);
        postReply(rig.journal, next, 'first-1', `Done ${from}`);
        await rig.deliver(next);
        expect(await rig.hears(`Done ${from}`)).toMatchObject({ chat: question.chat });
        rig.server.post({ from: from + 1, text: '/stop' });
        await until(() => rig.fresh(next).stop);
      }
    });
  });

  describe('the status message', () => {
    const QUICK = { progress: '300ms' };
    const begin = async (rig: SourceRig) => {
      const turn = await rig.ask();
      rig.journal.run('UPDATE turns SET startedAt = ?', Date.now());
      return turn;
    };

    story(
      'is one message that follows the work, rests while the turn does, and ends without its button',
      async (rig) => {
        const turn = await begin(rig);
        const status = await rig.hears('running for');
        addToLog(
          rig.journal,
          { turn: turn.name, key: 'first-1' },
          { id: 'c', kind: 'command_started', text: 'npm\ntest <at id=all>' },
        );
        await rig.hears('Running: npm test <at id=all>');
        await rig.hold(turn, 'unknown_effect');
        await until(() => rig.journal.get("SELECT 1 FROM chat_statuses WHERE shown LIKE '%held%'"));
        expect(status.text).toBe(`#${turn.seq} held: unknown_effect`);
        const edits = status.earlier.length;
        await rig.start();
        await rig.quiet();
        expect([status.earlier.length, status.buttons.map(({ label }) => label)]).toEqual([edits, ['Stop']]);
        rig.finish(turn);
        await until(() => status.text.includes('completed after'));
        expect([status.buttons, rig.server.replies(status.replyTo ?? turn.name.split('/')[1]).length]).toEqual([[], 2]);
      },
      QUICK,
    );

    for (const kill of ['before', 'after'] as const)
      story(
        `is not doubled by a kill ${kill} the service takes it`,
        async (rig) => {
          const killed = rig.killAtSend(kill);
          const turn = await begin(rig);
          await killed;
          await until(() => rig.journal.get("SELECT 1 FROM chat_parts WHERE state IN ('confirmed', 'unknown')"));
          rig.finish(turn);
          await until(() => rig.journal.get('SELECT 1 FROM chat_statuses WHERE closed'));
          expect(rig.texts()).toEqual(
            Array(copiesAfter(kill)).fill(expect.stringContaining(type === 'telegram' ? 'running' : 'completed')),
          );
        },
        QUICK,
      );

    story(
      'gets its last edit from the next host, if a kill falls into that',
      async (rig) => {
        const turn = await begin(rig);
        const status = await rig.hears('running for');
        await new Promise((resolve) => {
          rig.server.intercept = ({ body }) => {
            if (!body.includes('completed')) return false;
            rig.server.intercept = undefined;
            return (resolve(rig.start()), true);
          };
          rig.finish(turn);
        });
        await until(() => status.text.includes('completed after'));
        expect([status.buttons, rig.texts().length]).toEqual([[], 1]);
      },
      QUICK,
    );

    story(
      'that hangs holds up no answer',
      async (rig) => {
        rig.server.beforeSend = (body) => (body.includes('running') ? new Promise(() => {}) : undefined);
        const turn = await begin(rig);
        await until(() => rig.server.sendTimesMs.length);
        postReply(rig.journal, turn, 'first-1', 'done');
        await rig.deliver(turn);
        expect([rig.texts(), rig.logged]).toEqual([['done'], ['The source is connected.']]);
      },
      QUICK,
    );
  });
});

test("a long turn's status keeps the last of Lark's twenty edits for its ending", () =>
  SourceRig.with(
    'lark',
    async (rig) => {
      const turn = await rig.ask();
      rig.journal.run('UPDATE turns SET startedAt = ?', Date.now());
      const status = await rig.hears('running for');
      rig.journal.run('UPDATE chat_statuses SET edits = 19, shown = ?', 'other');
      await rig.quiet();
      const edits = status.earlier.length;
      await rig.hold(turn, 'unknown_effect');
      await rig.quiet();
      rig.finish(turn);
      await until(() => status.text.includes('completed'));
      expect(status.earlier.length).toBe(edits + 1);
    },
    { progress: '50ms' },
  ));
