import { Command, InvalidArgumentError, Option } from 'commander';
import { STATES } from '../../contract/states';
import * as ask from './commands/ask';
import { inert } from './output/terminal';

/** A command's file. `run` gets the arguments and then the options, and resolves with the exit code. */
interface Implementation {
  run(...parameters: unknown[]): Promise<number>;
}

export const program = new Command('turnkeep')
  .description('Codex conversations on Temporal: turns that survive crashes and usage limits, and never run twice.')
  .exitOverride()
  .configureOutput({ outputError: (text, write) => write(inert(text)) })
  .option('-V, --version', 'print the version')
  .enablePositionalOptions()
  .on('option:version', () => {
    const { version } = module.require('turnkeep/package.json') as { version: string };
    console.log(version);
    process.exit();
  })
  .addHelpText(
    'after',
    '\nExample:\n  turnkeep ask "Make the tests pass"\n\n' +
      'A TURN is named <conversation>/<id>, or by its conversation, a unique prefix, the number that ls prints, or last.',
  );

/** Other commands are loaded only when they are run. `ask` is quicker without them, and without Node's ES loader. */
function command(
  usage: string,
  summary: string,
  examples: string[],
  load: () => Promise<Implementation>,
  parent = program,
): Command {
  return parent
    .command(usage)
    .description(summary)
    .showHelpAfterError(`For example: ${examples[0] ?? ''}`)
    .addHelpText('after', `\nExample${examples.length > 1 ? 's' : ''}:\n  ${examples.join('\n  ')}`)
    .action(async (...parameters: unknown[]) => {
      process.exitCode = await (await load()).run(...parameters);
    });
}

const json = (what = 'the turn as JSON'): Option => new Option('--json', `print ${what}`);
const timeout = (): Option => new Option('--timeout <duration>', 'give up after, say, 90s or 10m; the turn goes on');
const gather = (value: string, earlier: string[] = []): string[] => [...earlier, value];

function positive(value: string): number {
  if (/^[1-9]\d{0,8}$/.test(value)) return Number(value);
  throw new InvalidArgumentError('It must be a whole number above 0.');
}

function count(value: string): number {
  if (/^\d{1,15}$/.test(value)) return Number(value);
  throw new InvalidArgumentError('It must be a whole number.');
}

function withRequestOptions(sender: Command): Command {
  return sender
    .option('-c, --conversation <name>', 'the conversation (default: one for each working directory)')
    .addOption(new Option('--new', 'start a new conversation').conflicts('conversation'))
    .option('--id <id>', "the turn's id; sending the same request under it again changes nothing")
    .option('--agent <name>', 'an agent from turnkeep.yaml')
    .option('--cd <dir>', "a new conversation's workspace (default: the agent's, or the working directory)")
    .option('--worktree', 'work in a git worktree, on a branch of its own')
    .option('--base <ref>', 'the branch, tag or commit that the worktree starts from (default: HEAD)')
    .option('--after <turn>', 'start only once that turn has completed (repeatable)', gather)
    .option('--until <command>', 'complete only once this exits with 0; a failure goes back to the agent')
    .option('--no-until', "do without the repository's check from turnkeep.yaml")
    .option('--max-rounds <count>', 'how often a failing check goes back to the agent (default: 5)', count)
    .option('--max-time <duration>', 'hold the turn after this much working time, such as 2h')
    .option('--max-tokens <count>', 'hold the turn after this many tokens, not counting cached input', count)
    .option('--model <name>', "for this turn, in place of the agent's")
    .option('--effort <level>', 'the reasoning effort for this turn')
    .option('--add-dir <dir>', 'another folder that this turn may write (repeatable)', gather)
    .option('--env <name[=value]>', "a variable for this turn's commands (repeatable)", gather)
    .option('--network <hosts>', "local, host names joined by commas, or '*'; never this machine's ports")
    .option('--image <file>', 'attach an image (repeatable)', gather)
    .option('--file <file>', 'attach a log, a patch or any other file for the agent to read (repeatable)', gather)
    .option('--metadata <file>', 'JSON to record with the turn; the model does not see it')
    .option('--schema <file>', 'a JSON Schema that the answer must match')
    .option('--read-only', 'let this turn change nothing')
    .addOption(json());
}

const EXIT_CODES =
  '\nExit codes: 0 completed, 1 another ending, 2 refused, 3 held or queued behind a hold, 4 not known yet.';

withRequestOptions(
  command(
    'ask [text]',
    'send a request, and stream its answer',
    ['turnkeep ask "Make the tests pass"', 'turnkeep ask --read-only --image error.png - < question.txt'],
    () => Promise.resolve(ask),
  ),
)
  .addOption(timeout())
  .addOption(new Option('--events', 'print each event as a line of JSON, and last the turn').conflicts('json'))
  .option('-v, --verbose', 'show commands and progress on stderr, also in a pipe')
  .addHelpText('after', EXIT_CODES);

withRequestOptions(
  command(
    'send [text]',
    "send a request, and print its turn's name once it is stored",
    [
      'turnkeep send --new --worktree --until "npm test" "Upgrade to React 19"',
      'turnkeep send -c nightly --id 2026-01-01 - < job.txt',
    ],
    () => import('./commands/send.js'),
  ),
);

command(
  'wait [turn]',
  'wait until a turn has ended or needs you, and print its answer',
  ['turnkeep wait fix-ci/42', 'turnkeep wait --all --timeout 8h'],
  () => import('./commands/wait.js'),
)
  .option('--all', 'wait for every open turn, and list them')
  .option('--since <when>', 'with --all, also count the ended turns sent in the last, say, 10m, or since a time')
  .addOption(timeout())
  .addOption(json('the turn as JSON, or an array for --all'))
  .addHelpText('after', EXIT_CODES);

command(
  'ls',
  'list turns, those that need you first',
  ['turnkeep ls --since 12h', 'turnkeep ls --state held,failed', 'turnkeep ls --watch'],
  () => import('./commands/ls.js'),
)
  .option('--state <state>', `any of ${STATES.join(', ')}, or open (repeatable)`, gather)
  .option('-c, --conversation <name>', "only this conversation's turns")
  .option('--agent <name>', "only this agent's turns")
  .option('--since <when>', 'only turns sent in the last, say, 12h, or since a date or time')
  .option('-n, --limit <count>', 'list at most this many', positive, 50)
  .option('--watch', 'keep the list up to date')
  .addOption(json('an array of turns'));

command(
  'ui',
  'open the console in a browser: what needs you, the answers and the diffs',
  ['turnkeep ui', 'turnkeep ui --no-open'],
  () => import('./commands/ui.js'),
)
  .option('--no-open', 'print the link, which works once and for two minutes')
  .option('--sign-out', 'end the session of every browser')
  .addOption(json('the link as JSON, and open nothing'));

command(
  'show <turn>',
  'tell what a turn was asked, what it did, and what to do next',
  ['turnkeep show fix-ci/42'],
  () => import('./commands/show.js'),
).addOption(json());

command(
  'log <name>',
  'print what a turn or a conversation did: messages, commands with their output, patches and checks',
  ['turnkeep log last', 'turnkeep log -f 12'],
  () => import('./commands/log.js'),
)
  .option('-f, --follow', 'go on until it has ended')
  .addOption(json('JSON Lines'));

command(
  'diff <name>',
  'print what a turn changed, or a whole conversation',
  ['turnkeep diff last', 'turnkeep diff --stat fix-ci'],
  () => import('./commands/diff.js'),
)
  .option('--stat', 'only list the files, with their counts of lines')
  .addOption(json('that list as JSON'));

command(
  'merge <name>',
  "bring a job's worktree into the branch that it came from, as one commit of yours",
  ['turnkeep merge last', 'turnkeep merge 12 -m "Upgrade to React 19"'],
  () => import('./commands/merge.js'),
)
  .option('--into <branch>', 'another branch')
  .option('-m, --message <text>', "the commit's message (default: the requests)")
  .option('-f, --force', 'merge although the check has not passed; a held turn is stopped')
  .option('--no-sign', 'leave the commit unsigned')
  .option('--resolve', 'on a conflict, have the agent resolve it')
  .addOption(json('the outcome as JSON'))
  .addHelpText('after', '\nExit codes: 0 merged or nothing to merge, 1 a conflict, 2 refused.');

command(
  'discard <name...>',
  'stop a job, and remove its worktree and branch; a snapshot keeps its files',
  ['turnkeep discard 12 14'],
  () => import('./commands/discard.js'),
).addOption(json('JSON Lines, one for each job'));

command(
  'clean',
  'remove the worktrees that are merged, discarded or unchanged',
  ['turnkeep clean'],
  () => import('./commands/clean.js'),
)
  .option('-n, --dry-run', 'only say what would be removed')
  .addOption(json('an array of them'));

command(
  'open <name>',
  "take a conversation over in Codex's own terminal UI",
  ['turnkeep open last'],
  () => import('./commands/open.js'),
).addOption(json('the thread as JSON, and open nothing'));

command(
  'journal <turn>',
  'print everything on record for a turn',
  ['turnkeep journal fix-ci/42 --json | jq .type'],
  () => import('./commands/journal.js'),
).addOption(json('JSON Lines'));

command(
  'stop [turn]',
  'stop a turn, its commands and the turns that it handed on, or end what it left running',
  ['turnkeep stop fix-ci/42', 'turnkeep stop --all'],
  () => import('./commands/stop.js'),
)
  .option('--all', 'stop every open turn')
  .addOption(json('the turn as JSON, or an array for --all'));

command(
  'resume <turn> [text]',
  'end a hold, or make a waiting turn try now',
  ['turnkeep resume fix-ci/42 "The migration did run. Go on from there."'],
  () => import('./commands/resume.js'),
).addOption(json());

command(
  'steer <turn> <text>',
  'add text to a running turn; if it comes too late, it becomes the next turn',
  ['turnkeep steer fix-ci/42 "Leave the snapshots alone"'],
  () => import('./commands/steer.js'),
)
  .option('--id <id>', 'makes sending it again harmless, and names the next turn')
  .addOption(json());

command(
  'approve <turn> [id]',
  'let Codex do what it asked to',
  ['turnkeep approve fix-ci/42'],
  () => import('./commands/approve.js'),
).addOption(json());

command(
  'deny <turn> [id] [note]',
  'refuse what Codex asked to do; the turn goes on without it',
  ['turnkeep deny fix-ci/42', 'turnkeep deny last "Use the staging database"'],
  () => import('./commands/deny.js'),
)
  .option('--note <text>', 'tell the model why, or what to do instead')
  .addOption(json());

command(
  'resend <turn> [part]',
  'send a chat the parts of an answer that may not have arrived',
  ['turnkeep resend me-3f9c0a41d2b7/118'],
  () => import('./commands/resend.js'),
).addOption(json());

command(
  'status',
  'tell whether the host, Codex and Temporal are running, and what turns left running',
  ['turnkeep status'],
  () => import('./commands/status.js'),
).addOption(json('the status as JSON'));

command('up', 'run the host', ['turnkeep up --detach'], () => import('./commands/up.js'))
  .option('-d, --detach', 'run it in the background')
  .addOption(new Option('--install', 'have systemd or launchd run it, now and at each login').conflicts('detach'))
  .addOption(json('the status as JSON once the host is up'));

command(
  'down',
  'let running turns finish, then end the host, Codex and the embedded Temporal',
  ['turnkeep down'],
  () => import('./commands/down.js'),
).option('--now', 'do not wait for running turns; they are taken up again at the next start');

const schedule = program
  .command('schedule')
  .description('send a request at set times')
  .addHelpText('after', '\nExample:\n  turnkeep schedule add triage --cron "0 7 * * MON-FRI" "Triage the new issues"');

command(
  'add <name> <text>',
  'add a schedule; a time is skipped while its last turn is still open',
  ['turnkeep schedule add triage --cron "0 7 * * MON-FRI" "Triage the new issues"'],
  () => import('./commands/schedule-add.js'),
  schedule,
)
  .requiredOption('--cron <line>', 'minute, hour, day, month and weekday; or @daily, "@every 90m"')
  .option('--time-zone <zone>', "such as Europe/Berlin (default: this machine's)")
  .option('-c, --conversation <name>', "the conversation (default: the schedule's name)")
  .option('--agent <name>', 'an agent from turnkeep.yaml')
  .option('--cd <dir>', "a new conversation's workspace (default: the agent's, or the working directory)")
  .option('--worktree', 'give each turn a conversation and a git worktree of its own')
  .option('--base <ref>', 'the branch, tag or commit that each worktree starts from (default: HEAD)')
  .option('--until <command>', 'complete each turn only once this exits with 0')
  .addOption(json('the schedule as JSON'));

command(
  'ls',
  'list the schedules',
  ['turnkeep schedule ls'],
  () => import('./commands/schedule-ls.js'),
  schedule,
).addOption(json('an array of schedules'));

command(
  'rm <name>',
  'remove a schedule',
  ['turnkeep schedule rm triage'],
  () => import('./commands/schedule-rm.js'),
  schedule,
).addOption(json('the schedule as JSON'));

command(
  'doctor',
  'check all that a turn needs, and say how to mend what is wrong',
  ['turnkeep doctor', 'turnkeep doctor --live'],
  () => import('./commands/doctor.js'),
)
  .option('--live', 'also run one tiny read-only turn, which starts the host and calls the model')
  .addOption(json('the checks as JSON'));

command(
  'backup <dir>',
  'copy the home folder, live or not, into a new or empty folder',
  ['turnkeep backup /mnt/backups/turnkeep-monday'],
  () => import('./commands/backup.js'),
).addOption(json('both folders as JSON'));

command(
  'completion <shell> [words...]',
  "print the script that completes commands, options and turns' names in bash, zsh or fish",
  ['source <(turnkeep completion bash)', 'turnkeep completion fish | source'],
  () => import('./commands/completion.js'),
);

command(
  'demo',
  'watch a turn survive a kill, a usage limit and a false claim, with a scripted model and no login',
  ['turnkeep demo', 'turnkeep demo --ui'],
  () => import('./commands/demo.js'),
)
  .option('--ui', "fill the console with a night's work instead, and keep it up until Ctrl-C")
  .option('--no-open', 'with --ui, print the link')
  .addOption(json("the link and the demo's home as JSON, with --ui"));
