/** What a turn needs from a person, with the action that gives it. The inbox and the conversation both show it. */
import { type ReactNode, type SyntheticEvent } from 'react';
import type { TurnSummary } from '../../../contract/console';
import { addressOf } from '../addresses';
import { plainOutput, revealed } from '../format';
import { type Action, useAction } from '../host/action';
import { post } from '../host/request';
import { followUp, markReviewed, steer } from '../host/turns';
import { submitOnCtrlEnter } from '../keys';
import { useStored } from '../stored';
import { Button } from './button';
import { ActionProblem, Words } from './problem';
import { useSteady } from './steady';

const OUTPUT_LINES = 6;
const FAILURE = /\b(FAIL(ED)?|ERROR|[Ee]rror(:| TS))|^\s*(not ok|[✕✖✗])/;
const VERBS = { command: 'run a command', file_change: 'change files', mcp_tool: 'call a tool' };
/** For these the way out is on the host, and no button can take it. */
const MENDED_ON_THE_HOST = ['login', 'sandbox', 'host_error', 'images_unsupported', 'thread_lost'];

interface Props {
  summary: TurnSummary;
  /** All of an approval's subject, where the summary has only its start. */
  wholeSubject?: string;
}

interface Reply extends Props {
  draft: string;
  text: string;
  setText: (text: string) => void;
  action: Action;
}

export function Needs(props: Props): ReactNode {
  const { turn, needs, approval } = props.summary;
  const draft = `reply.${turn}.${approval?.id ?? needs ?? ''}`;
  const [text, setText] = useStored<string>(draft, '');
  const action = useAction();
  const steady = useSteady(draft);
  const Form = needs === 'question' ? Question : needs === 'approval' ? Approval : Hold;
  return (
    <div className="needs" {...steady}>
      <Form {...props} {...{ draft, text, setText, action }} />
      <ActionProblem action={action} />
    </div>
  );
}

interface LineProps extends Pick<Reply, 'text' | 'setText' | 'action'> {
  label: string;
  onSubmit: () => void;
  children: ReactNode;
}

function ReplyLine({ label, text, setText, action, onSubmit, children }: LineProps): ReactNode {
  const submit = (event: SyntheticEvent): void => {
    event.preventDefault();
    onSubmit();
  };
  return (
    <form className="reply" onSubmit={submit} onKeyDown={submitOnCtrlEnter}>
      <textarea
        rows={1}
        aria-label={label}
        placeholder={label}
        value={text}
        readOnly={action.isBusy}
        onChange={({ target }) => setText(target.value)}
      />
      <div className="buttons">{children}</div>
    </form>
  );
}

function Question(reply: Reply): ReactNode {
  const { summary, draft, text, setText, action } = reply;
  const { turn, conversation, state, questions, check } = summary;
  const answer = (words: string): void => {
    if (words.trim() === '') return;
    const send = async (): Promise<void> => {
      if (state === 'held') await steer(draft, turn, words);
      else await followUp(draft, { conversation, text: words, until: check?.command });
      setText('');
    };
    action.run(send, { isRepeatable: true });
  };
  // One click answers a lone question. With several, or with words typed, it adds to the answer.
  const choose = (title: string, option: string): void => {
    if (questions.length === 1 && text === '') answer(option);
    else setText([text, questions.length > 1 ? `${title} ${option}` : option].filter(Boolean).join('\n'));
  };
  return (
    <>
      {questions.map(({ title, options }, index) => (
        <div key={index} className="question">
          <p className="plain">{title}</p>
          {options.length > 0 && (
            <div className="buttons">
              {options.map((option, at) => (
                <Button key={at} look="option" disabled={action.isBusy} onClick={() => choose(title, option)}>
                  {option}
                </Button>
              ))}
            </div>
          )}
        </div>
      ))}
      <ReplyLine {...reply} label="Your answer" onSubmit={() => answer(text)}>
        {state === 'completed' && <Button onClick={() => action.run(() => markReviewed([summary]))}>Dismiss</Button>}
        <Button type="submit" look="primary" disabled={action.isBusy || text.trim() === ''}>
          Answer
        </Button>
      </ReplyLine>
    </>
  );
}

function Approval(reply: Reply): ReactNode {
  const { summary, wholeSubject, text, setText, action } = reply;
  const { turn, approval } = summary;
  if (!approval) return null;
  const answer = (verb: 'approve' | 'deny'): void =>
    action.run(async () => {
      const note = verb === 'deny' && text.trim() !== '' ? text : undefined;
      await post(`/v1/turns/${turn}/${verb}`, { id: approval.id, note });
      setText('');
    });
  return (
    <>
      <p>
        It asks to {VERBS[approval.kind]}
        {approval.reason ? `: ${approval.reason}` : '.'}
      </p>
      <pre className="code">{revealed(wholeSubject ?? approval.subject)}</pre>
      <ReplyLine {...reply} label="If you deny it, say why (optional)" onSubmit={() => answer('deny')}>
        <Button type="submit" disabled={action.isBusy}>
          Deny
        </Button>
        {approval.isCut && wholeSubject === undefined ? (
          <a className="button primary" href={addressOf('conversation', turn)}>
            Read all of it
          </a>
        ) : (
          <Button look="primary" disabled={action.isBusy} onClick={() => answer('approve')}>
            Approve
          </Button>
        )}
      </ReplyLine>
    </>
  );
}

/** A few lines from the first that tells of a failure, or else the last ones. The conversation has them all. */
function failureIn(output: string): string[] {
  const lines = plainOutput(output)
    .split('\n')
    .filter((line) => line.trim() !== '');
  const at = lines.findIndex((line) => FAILURE.test(line));
  return at < 0 ? lines.slice(-OUTPUT_LINES) : lines.slice(at, at + OUTPUT_LINES);
}

function Hold(reply: Reply): ReactNode {
  const { summary, text, setText, action } = reply;
  const { turn, needs, reason, detail, next, check } = summary;
  const resume = (): void =>
    action.run(async () => {
      await post(`/v1/turns/${turn}/resume`, { text: text.trim() === '' ? undefined : text });
      setText('');
    });
  const output = needs === 'check' && check ? failureIn(check.output ?? '') : null;
  return (
    <>
      <p>
        <Words text={[detail, MENDED_ON_THE_HOST.includes(reason ?? '') && next].filter(Boolean).join(' ')} />
      </p>
      {output && <pre className="code">{[`$ ${revealed(check?.command ?? '')}`, ...output].join('\n')}</pre>}
      <ReplyLine {...reply} label="A hint for the agent (optional)" onSubmit={resume}>
        <Button disabled={action.isBusy} onClick={() => action.run(() => post(`/v1/turns/${turn}/stop`))}>
          Stop
        </Button>
        <Button type="submit" look="primary" disabled={action.isBusy}>
          Resume
        </Button>
      </ReplyLine>
    </>
  );
}
