/** Steers the running turn, or sends the next one. */
import { type ReactNode, type SyntheticEvent, useState } from 'react';
import type { TurnSummary } from '../../../contract/console';
import { useAction } from '../host/action';
import { followUp, steer } from '../host/turns';
import { SEND_KEYS, submitOnCtrlEnter } from '../keys';
import { Button } from '../parts/button';
import { AttachButton, Attached, useImages } from '../parts/images';
import { ActionProblem } from '../parts/problem';
import { useStored } from '../stored';

interface Props {
  conversation: string;
  turns: TurnSummary[];
  /** The job's check, which the next turn keeps unless the user says otherwise. */
  check: string | undefined;
  onSent: () => void;
}

export function Composer({ conversation, turns, check, onSent }: Props): ReactNode {
  const draft = `message.${conversation}`;
  const [text, setText] = useStored<string>(draft, '');
  const [keepsCheck, setKeepsCheck] = useState(true);
  const [hasFocus, setFocus] = useState(false);
  const images = useImages(draft);
  const action = useAction();
  // A steer carries no images.
  const running = images.files.length === 0 ? turns.find(({ state }) => state === 'running') : undefined;
  const isBlank = text.trim() === '' && images.files.length === 0;
  // What a turn needs has a field of its own.
  if (isBlank && !hasFocus && turns.some(({ section }) => section === 'needs_you')) return null;

  const send = (steered: TurnSummary | undefined): void => {
    if (isBlank) return;
    const work = async (): Promise<void> => {
      if (steered) await steer(draft, steered.turn, text);
      else await followUp(draft, { conversation, text, until: check && (keepsCheck ? check : false) }, images.files);
      setText('');
      images.set([]);
      onSent();
    };
    action.run(work, { isRepeatable: true });
  };
  const submit = (event: SyntheticEvent): void => {
    event.preventDefault();
    send(running);
  };
  return (
    <div className="column composer">
      <ActionProblem action={action} />
      <form onSubmit={submit} onKeyDown={submitOnCtrlEnter} {...images.handlers}>
        <Attached images={images} />
        <textarea
          rows={1}
          aria-label="Message"
          placeholder={running ? 'Steer the running turn…' : 'Follow up…'}
          value={text}
          readOnly={action.isBusy}
          onChange={({ target }) => setText(target.value)}
          onFocus={() => setFocus(true)}
          onBlur={() => setFocus(false)}
        />
        <div className="buttons">
          <AttachButton images={images} />
          {check !== undefined && (
            <label className="choice" title="The next turn completes only once this passes">
              <input type="checkbox" checked={keepsCheck} onChange={({ target }) => setKeepsCheck(target.checked)} />
              Check <code>{check}</code>
            </label>
          )}
          <span className="grow" />
          <kbd className="wide-only">{SEND_KEYS}</kbd>
          {running && (
            <Button disabled={isBlank || action.isBusy} onClick={() => send(undefined)}>
              Send after
            </Button>
          )}
          <Button type="submit" look="primary" disabled={isBlank || action.isBusy}>
            {running ? 'Steer' : 'Send'}
          </Button>
        </div>
      </form>
    </div>
  );
}
