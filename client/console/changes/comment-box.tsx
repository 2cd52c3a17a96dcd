import { Trash2 } from 'lucide-react';
import { type ReactNode, useEffect, useRef } from 'react';
import { Button } from '../parts/button';
import { useStored } from '../stored';
import { type Comment, keyOf, placeOf } from './comments';

const NONE: Comment[] = [];

/** A conversation's comments that are not sent yet. Each keystroke is kept. */
export function useComments(conversation: string): [Comment[], (comments: Comment[]) => void] {
  const [comments, setComments] = useStored(`comments.${conversation}`, NONE);
  return [comments, (next) => setComments(next.length === 0 ? NONE : next)];
}

/** Null removes the comment. */
export function withText(comments: Comment[], comment: Comment, text: string | null): Comment[] {
  return comments.flatMap((each) => (keyOf(each) !== keyOf(comment) ? each : text === null ? [] : { ...each, text }));
}

interface Props {
  comment: Comment;
  onChange: (text: string | null) => void;
  /** The user has just asked for it. */
  takesFocus?: boolean;
  onLeave?: () => void;
}

export function CommentBox({ comment, onChange, takesFocus = false, onLeave }: Props): ReactNode {
  const field = useRef<HTMLTextAreaElement>(null);
  useEffect(() => {
    if (takesFocus) field.current?.focus();
  }, [takesFocus]);
  return (
    <div className="comment">
      <textarea
        ref={field}
        rows={1}
        aria-label={`Comment on ${placeOf(comment)}`}
        placeholder="Tell the agent what to change here"
        value={comment.text}
        onChange={({ target }) => onChange(target.value)}
        onBlur={() => {
          if (!onLeave || !document.hasFocus()) return;
          if (comment.text.trim() === '') onChange(null);
          onLeave();
        }}
        onKeyDown={({ key, ctrlKey, metaKey, currentTarget }) => {
          if (key === 'Escape' || (key === 'Enter' && (ctrlKey || metaKey)))
            currentTarget.closest<HTMLElement>('.scroller')?.focus();
        }}
      />
      <span className="label warn">Draft</span>
      <Button
        look="quiet square"
        aria-label={`Delete the comment on ${placeOf(comment)}`}
        onClick={() => onChange(null)}
      >
        <Trash2 />
      </Button>
    </div>
  );
}
