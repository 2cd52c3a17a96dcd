/** What the chats show of files, buttons and status messages. */
import type { TurnView } from '../../contract/turn';
import type { Reply } from '../chat/servers';
import { type Job, optionsOf, repliesOf } from './jobs';
import type { World } from './world';

/** A status message and a notice open with their turn's number. Either may quote what the agent said. */
export const isAboutATurn = ({ text }: Reply) => /^\W*#\d+ /.test(text);

/** The file is the whole answer, which holds what the model read in the request's file. */
export function copiesOfFile({ chats }: World, job: Job) {
  const whole = Buffer.from(repliesOf(job)[0]);
  return chats[job.source].replies(job.post).filter(({ file }) => file?.bytes.equals(whole)).length;
}

/** The presses that a chat confirmed, and what is wrong with them. */
export function pressesOf(world: World, job: Job, view: TurnView) {
  const messages = [...(world.presser.pressed.get(job) ?? [])];
  const texts: string[] = world.chats[job.source].replies(job.post).map(({ text }) => text);
  const [yes, no] = optionsOf(job);
  const handle = /#\d+/.exec(messages[0]?.text ?? '')?.[0];
  const isConfirmation = (text: string) =>
    job.kind === 'question' ? /^Answered/.test(text) && text.endsWith(yes) : text === `Approved for ${handle}.`;
  const taken = texts.filter(isConfirmation).length;
  const strangerCounted =
    texts.includes(`Denied for ${handle}.`) || world.heard.some(({ texts: heard }) => heard.includes(no));
  // On Telegram a confirmation may be lost, and an approval that is asked for as Codex dies may be gone by its press.
  const mayHaveNone = job.source === 'telegram' || (job.kind === 'approval' && view.runs.length > 1);
  const wrong = [
    strangerCounted && "took a stranger's press",
    taken > (job.kind === 'question' ? 1 : messages.length) && `took ${taken} presses`,
    taken === 0 && !mayHaveNone && 'went on without a press',
  ];
  return { taken, wrong: wrong.filter((each) => each !== false) };
}

/** A status message shows its turn's number and state, and never has a second. */
export function doubledStatuses({ chats }: World) {
  const handles = Object.values(chats)
    .flatMap((chat) => chat.replies())
    .flatMap(({ earlier, text }) => /^(#\d+) running for/.exec(earlier[0] ?? text)?.[1] ?? []);
  return handles.filter((handle, at) => handles.indexOf(handle) !== at).map((handle) => `${handle} has two statuses`);
}
