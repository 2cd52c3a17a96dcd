/** What goes wrong in a story. Each seed gets the next plot, so that a short run still meets the rare paths. */
import { conversationOf } from '../../activities/journal/store/turns';
import { DAY, HOUR, MINUTE, SECOND } from './clock';
import type { World } from './world';

/** The chance of each, whenever it could happen. */
export const USUAL_ODDS = {
  hostDies: 0.004,
  /** While a run that is to go on with earlier work waits in Temporal. */
  powerCutAfterPlan: 0,
  diskFull: 0.005,
  stepTwice: 0.04,
  wakeLost: 0,
  codexDies: 0.02,
  startLost: 0.04,
  startUnconfirmed: 0.02,
  evidenceUnreadable: 0.1,
  readingFails: 0.15,
  stall: 0.02,
  refused: 0.01,
  ownFailure: 0.01,
  contextOverflow: 0.01,
  asks: 0.02,
  threadAltered: 0.05,
  approval: 0.05,
  unfinished: 0.15,
  handoff: 0.12,
  briefWellFormed: 0.5,
  handoffRegretted: 0.2,
  images: 0.05,
  chat: 0.4,
  checked: 0.15,
  commandFails: 0.5,
  worktree: 0.15,
  dependent: 0.08,
  limited: 0.03,
};

/** One that some open turn still needs. */
function someThread({ codex, people, host }: World) {
  const threadOf = (turn) => codex.threads.get(conversationOf(host.journal, turn).thread);
  const turn = people.someTurn((each) => each.state !== 'running' && !!threadOf(each));
  return turn ? threadOf(turn) : {};
}

export const INCIDENTS = {
  limit: ({ provider, dice }: World) => provider.reachLimit(dice.pick([10 * MINUTE, 3 * HOUR, 2 * DAY])),
  blindLimit: ({ provider }: World) => provider.reachLimit(HOUR, false),
  earlyQuota: ({ provider, plot }: World) => plot.apiKey || provider.liftLimit(),
  outage: ({ provider, clock, dice }: World) => (provider.downUntil = clock.now + dice.pick([MINUTE, 2 * HOUR])),
  longOutage: ({ provider, clock }: World) => (provider.downUntil = clock.now + 2 * DAY),
  loginExpires: ({ provider }: World) => (provider.loginState = 'expired'),
  loggedOut: ({ provider }: World) => (provider.loginState = 'missing'),
  newLogin: ({ provider, plot, dice }: World) => provider.logIn(plot.apiKey || dice.chance(0.3)),
  hostKilled: ({ host }: World) => host.die(),
  codexDown: ({ codex, clock, dice }: World) => {
    codex.die();
    codex.downUntil = clock.now + dice.pick([5 * SECOND, HOUR]);
  },
  codexDiskFull: ({ codex, clock }: World) => (codex.diskFullUntil = clock.now + HOUR),
  powerCut: ({ codex, host }: World) => {
    host.die();
    const sql = "SELECT 1 FROM runs WHERE phase = 'sending' AND turn || '/' || key || '/' || sends = ?";
    codex.losePower(({ id }) => !host.journal.get(sql, id));
  },
  tooLarge: (world: World) => world.codex.tooLarge.add(world.people.someTurn()?.conversation),
  threadLost: (world: World) => (someThread(world).lost = true),
  threadBusy: ({ codex, clock }: World) => codex.threads.forEach((thread) => (thread.busyUntil = clock.now + HOUR)),
  imageLost: ({ people }: World) => people.deleteImage(),
  newModel: ({ provider }: World) => (provider.takesImages = !provider.takesImages),
  chatAway: ({ chat, clock, dice }: World) => (chat.awayUntil = clock.now + dice.pick([MINUTE, 4 * HOUR])),
  change: ({ people }: World) => people.changeMessage(),
  stop: ({ people }: World) => people.stop(),
  stopRunning: ({ people }: World) => people.stop(people.someTurn(({ state }) => state === 'running')),
  commandKilled: ({ workshop }: World) => workshop.kill(),
  resume: ({ people }: World) => people.resume(),
};

export interface Plot {
  name: string;
  odds?: Partial<typeof USUAL_ODDS>;
  /** Each of these happens, in this order. A few others happen too. */
  incidents: (keyof typeof INCIDENTS)[];
  apiKey?: boolean;
  /** The owner logs in to another account the moment that a usage limit is on record. */
  switchesAccount?: boolean;
  /** No model ever takes images. */
  noImages?: boolean;
}

export const PLOTS: Plot[] = [
  { name: 'host deaths', odds: { hostDies: 0.06, stepTwice: 0.2, diskFull: 0.03 }, incidents: ['hostKilled'] },
  { name: 'Codex deaths', odds: { codexDies: 0.2, startLost: 0.2, stall: 0.1 }, incidents: ['codexDown'] },
  { name: 'usage limits', incidents: ['limit', 'resume', 'stop', 'earlyQuota', 'limit'] },
  { name: 'an API key', apiKey: true, incidents: ['blindLimit', 'resume', 'newLogin', 'limit'] },
  { name: 'outages', incidents: ['tooLarge', 'tooLarge', 'outage', 'resume'] },
  { name: 'a long outage', incidents: ['longOutage'] },
  { name: 'logins', incidents: ['loginExpires', 'newLogin', 'loggedOut', 'resume', 'resume'] },
  {
    name: 'every shared wait',
    odds: { chat: 0.8 },
    incidents: ['limit', 'loginExpires', 'outage', 'chatAway', 'newLogin'],
  },
  {
    name: 'threads',
    odds: { startLost: 0.25 },
    incidents: ['outage', 'threadLost', 'threadBusy', 'threadLost'],
  },
  {
    name: 'second thoughts',
    odds: { chat: 0.9 },
    incidents: ['stopRunning', 'change', 'chatAway', 'change', 'change', 'change'],
  },
  { name: 'images', odds: { images: 0.6, hostDies: 0.02 }, incidents: ['stopRunning', 'newModel'] },
  { name: 'no model for images', odds: { images: 0.6, chat: 0.8 }, noImages: true, incidents: [] },
  {
    name: 'reports',
    odds: { unfinished: 0.4, handoff: 0.3, hostDies: 0.02 },
    incidents: ['limit', 'stop'],
  },
  { name: 'lost images', odds: { images: 0.7, chat: 0.1 }, incidents: ['imageLost', 'imageLost', 'newModel'] },
  {
    name: 'altered threads',
    odds: { handoff: 0.9, briefWellFormed: 0, threadAltered: 0.9, unfinished: 0, checked: 0, dependent: 0 },
    incidents: [],
  },
  { name: 'another account', switchesAccount: true, incidents: ['limit', 'limit'] },
  { name: 'troubled runs', odds: { asks: 0.3, ownFailure: 0.2, contextOverflow: 0.1 }, incidents: ['resume'] },
  {
    name: 'logs that lose lines',
    odds: { powerCutAfterPlan: 0.4 },
    incidents: ['powerCut', 'limit', 'powerCut', 'codexDiskFull', 'powerCut', 'powerCut'],
  },
  {
    name: 'checks',
    odds: { checked: 0.9, commandFails: 0.75, limited: 0.4, hostDies: 0.02 },
    incidents: ['commandKilled', 'limit', 'commandKilled', 'stopRunning', 'powerCut'],
  },
  { name: 'hopeless checks', odds: { checked: 0.7, commandFails: 0.9, limited: 0 }, incidents: [] },
  {
    name: 'chains of jobs',
    odds: { checked: 0.6, worktree: 0.8, dependent: 0.6, hostDies: 0.02, stepTwice: 0.2 },
    incidents: ['commandKilled', 'stop', 'hostKilled'],
  },
  { name: 'lost wakes', odds: { wakeLost: 0.6, approval: 0.3 }, incidents: ['limit', 'stop'] },
];
