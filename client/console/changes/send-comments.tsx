import type { ReactNode, SyntheticEvent } from 'react';
import { addressOf, goTo } from '../addresses';
import { counted, revealed } from '../format';
import { useAction } from '../host/action';
import { followUp } from '../host/turns';
import { submitOnCtrlEnter } from '../keys';
import { Button } from '../parts/button';
import { Dialog } from '../parts/dialog';
import { ActionProblem } from '../parts/problem';
import { useStored } from '../stored';
import { CommentBox, useComments, withText } from './comment-box';
import { keyOf, placeOf, requestOf } from './comments';

interface Props {
  conversation: string;
  check: string | undefined;
  onClose: () => void;
}

/** Lists every draft, also one whose line is no longer in the diff. */
export function SendComments({ conversation, check, onClose }: Props): ReactNode {
  const [comments, setComments] = useComments(conversation);
  const draft = `review.${conversation}`;
  const [summary, setSummary] = useStored<string>(draft, '');
  const action = useAction();
  const written = comments.filter(({ text }) => text.trim() !== '');
  const submit = (event: SyntheticEvent): void => {
    event.preventDefault();
    const send = async (): Promise<void> => {
      await followUp(draft, { conversation, text: requestOf(written, summary), until: check });
      setComments([]);
      setSummary('');
      goTo(addressOf('conversation', conversation));
    };
    if (written.length > 0) action.run(send, { isRepeatable: true });
  };
  return (
    <Dialog title={`Send ${counted(written.length, 'comment')}`} isWide onClose={onClose}>
      <form onSubmit={submit} onKeyDown={submitOnCtrlEnter}>
        <div className="dialog-body">
          <fieldset className="drafts" disabled={action.isBusy}>
            <textarea
              data-focus
              rows={2}
              aria-label="Summary"
              placeholder="Anything to say about the whole (optional)"
              value={summary}
              onChange={({ target }) => setSummary(target.value)}
            />
            {comments.map((comment) => (
              <div key={keyOf(comment)} className="panel">
                <div className="place">{revealed(placeOf(comment))}</div>
                <pre>{revealed(comment.code.trim())}</pre>
                <CommentBox comment={comment} onChange={(text) => setComments(withText(comments, comment, text))} />
              </div>
            ))}
          </fieldset>
          <ActionProblem action={action} />
        </div>
        <div className="dialog-foot">
          <span className="fine grow">
            They go as the next turn
            {check && (
              <>
                , checked by <code>{check}</code>
              </>
            )}
            .
          </span>
          <Button type="submit" look="primary" disabled={written.length === 0 || action.isBusy}>
            Send
          </Button>
        </div>
      </form>
    </Dialog>
  );
}
