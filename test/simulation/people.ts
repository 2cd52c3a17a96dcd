/** Those who send requests, change their minds, and attend to holds. */
import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { requestOf } from '../../activities/journal/requests/stored-request';
import { admit } from '../../activities/journal/requests/admission';
import { answerApproval } from '../../activities/journal/runs/approvals';
import { resume, stop } from '../../activities/journal/runs/controls';
import { checkTextRequest } from '../../activities/journal/requests/request';
import { openTurns, type Origin, type StoredTurn } from '../../activities/journal/store/turns';
import { worktreeBinding } from '../../activities/workspaces/binding';
import { Refusal } from '../../contract/refusal';
import { SECOND } from './clock';
import { Mishap } from './mishap';
import { CHECK } from './workshop';
import type { World } from './world';

/** Every other wait and hold has to end by itself once its cause is mended. */
const NEED_A_PERSON = [
  'unknown_effect',
  'unsettled_effect',
  'retries_exhausted',
  'usage_limit',
  'thread_lost',
  'question',
  'check_failing',
  'check_broken',
  'setup_failed',
  'limit',
  'dependency',
];

export class People {
  private acts = 0;

  constructor(private readonly world: World) {}

  someTurn(fits: (turn: StoredTurn) => boolean = () => true) {
    return this.world.dice.pick(openTurns(this.world.host.journal).filter(fits));
  }

  send() {
    const { dice, odds } = this.world;
    const id = `t${++this.acts}`;
    const n = dice.between(1, 5);
    const agent = n === 3 ? 'bold' : 'default';
    const job = dice.chance(odds.checked) && { until: CHECK, maxRounds: dice.between(1, 3) };
    const maxTime = dice.chance(odds.limited) ? dice.between(10, 60) * SECOND : undefined;
    const request = checkTextRequest({ text: `request ${id}`, agent, readOnly: dice.chance(0.15), ...job, maxTime });
    const earlier = dice.chance(odds.dependent) && this.someTurn();
    if (earlier) request.after.push(earlier.name);
    if (dice.chance(odds.images)) request.images.push({ bytes: Buffer.from(id), type: 'image/png' });
    const audience = dice.pick(['private', 'group'] as const);
    const origin: Origin = dice.chance(odds.chat)
      ? { type: 'chat', source: 'team', audience, ref: {} }
      : { type: 'local' };
    const { dir, worktrees } = this.world.home;
    const binding = dice.chance(odds.worktree)
      ? worktreeBinding(worktrees, `c${n}`, { folder: dir, repository: dir, ref: null })
      : { workspace: `/workspace-${n % 3}`, worktreeOf: null };
    this.insist((journal) =>
      admit(journal, this.world.host.settings(), { conversation: `c${n}`, id, request, origin, binding }),
    );
  }

  stop(turn = this.someTurn()) {
    if (!turn) return;
    this.insist((journal) => {
      // A turn that was handed on is stopped through the original request, which may have ended.
      stop(journal, turn.root ?? turn.name);
      this.world.promises.of(turn.name).stopped = true;
    });
  }

  seeLimit() {
    const { plot, provider } = this.world;
    if (plot.switchesAccount) provider.logIn(true);
  }

  deleteImage() {
    const { home, host } = this.world;
    const turn = this.someTurn(({ reason }) => reason === 'images_unsupported');
    if (turn) rmSync(join(home.blobs, requestOf(host.journal, turn.name).images[0].blob), { force: true });
  }

  seeHandoff(recipient: string) {
    const { clock, dice, odds } = this.world;
    if (!dice.chance(odds.handoffRegretted)) return;
    clock.after(dice.between(0, 10 * SECOND), () => this.stop(this.someTurn(({ name }) => name === recipient)));
  }

  resume(turn = this.someTurn(({ state }) => state === 'waiting' || state === 'held')) {
    const { dice, host } = this.world;
    const id = `r${++this.acts}`;
    const text = turn?.reason === 'question' ? 'Yes.' : undefined;
    if (turn && !text && dice.chance(0.3)) host.whenUp(() => host.signal(turn.name, 'resume'));
    else if (turn) this.insist((journal) => resume(journal, this.world.host.settings(), turn.name, id, text));
  }

  changeMessage() {
    const { chat } = this.world;
    const turn = this.someTurn(({ origin, root, name }) => origin.includes('chat') && !chat.changed.has(root ?? name));
    if (turn) chat.changed.set(turn.root ?? turn.name, ['edited', 'deleted', 'forbidden'][chat.changed.size % 3]);
  }

  attendToHolds() {
    for (const turn of openTurns(this.world.host.journal)) {
      if (turn.reason === 'approval')
        this.insist((journal) => answerApproval(journal, this.world.host.settings(), turn.name, true, undefined));
      else if (turn.state !== 'queued' && NEED_A_PERSON.includes(turn.reason)) this.resume(turn);
    }
  }

  /** As a client does, which cannot know whether its call arrived. */
  private insist(act: (journal) => unknown) {
    const { host, clock, promises } = this.world;
    host.whenUp(() => {
      promises.onNews();
      try {
        act(host.journal);
      } catch (error) {
        if (error instanceof Mishap) clock.after(SECOND, () => this.insist(act));
        else if (!(error instanceof Refusal && error.code === 'conflict')) throw error;
      }
    });
  }
}
