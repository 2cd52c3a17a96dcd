/** The confirmations of a merge and of a discard. */
import { type ReactNode, useState } from 'react';
import type { ConversationView, TurnSummary } from '../../../contract/console';
import { MERGE_ADVICE } from '../../../contract/jobs/merge-advice';
import type { ChangeList, Merged, MergeOptions, Removal } from '../../../contract/jobs/review';
import { addressOf, goTo } from '../addresses';
import { counted } from '../format';
import { useAction } from '../host/action';
import { post } from '../host/request';
import { Button } from '../parts/button';
import { Dialog } from '../parts/dialog';
import { ActionProblem, Problem } from '../parts/problem';
import { Size } from '../parts/size';
import { toast } from '../parts/toast';
import { useStored } from '../stored';
import { useComments } from './comment-box';

interface Props {
  about: ConversationView;
  changes: ChangeList | undefined;
  latest: TurnSummary;
  onClose: () => void;
}

/** A refusal that a flag overrides has a sentence that names the flag. Here a button takes that sentence's place. */
const WAYS_OUT: [sentence: string, label: string, options: MergeOptions][] = [
  [MERGE_ADVICE.unfit, 'Merge anyway', { force: true }],
  [MERGE_ADVICE.held, 'Merge anyway', { force: true }],
  [MERGE_ADVICE.unsigned, 'Merge unsigned', { sign: false }],
];

export function Merge({ about: { conversation, branch, baseBranch }, changes, latest, onClose }: Props): ReactNode {
  const [message, setMessage] = useStored<string>(`merge.${conversation}`, '');
  const [comments] = useComments(conversation);
  const [given, setGiven] = useState<MergeOptions>({});
  const [result, setResult] = useState<Merged | null>(null);
  const action = useAction();
  const merge = (more: MergeOptions): void =>
    action.run(async () => {
      const options = { ...given, ...more };
      setGiven(options);
      const body = { ...options, message: message.trim() === '' ? undefined : message };
      const merged = await post<Merged>(`/v1/conversations/${conversation}/merge`, body);
      const { outcome, into, commit, resolving, warnings } = merged;
      if (outcome === 'merged') setMessage('');
      if (resolving !== null) goTo(addressOf('conversation', conversation));
      else if (outcome === 'conflict' || warnings.length > 0) {
        setResult(merged);
        return;
      } else
        toast(
          outcome === 'merged'
            ? `Merged into ${into} as ${commit?.slice(0, 7) ?? ''}`
            : `${into} has all of this already`,
        );
      onClose();
    });

  if (result && result.outcome !== 'conflict')
    return (
      <Dialog
        key="done"
        title={result.outcome === 'merged' ? `Merged into ${result.into}` : 'Nothing to merge'}
        onClose={onClose}
      >
        <div className="dialog-body">
          <Problem text={result.warnings.join(' ')} />
        </div>
      </Dialog>
    );
  const refusal = action.error?.message;
  const wayOut = WAYS_OUT.find(([sentence]) => refusal?.includes(sentence));
  const [label, options] = wayOut
    ? [wayOut[1], wayOut[2]]
    : result
      ? ['Ask the agent to resolve', { resolve: true }]
      : ['Merge', {}];
  return (
    <Dialog title={`Merge into ${baseBranch ?? 'its branch'}?`} onClose={onClose}>
      <div className="dialog-body">
        <p>
          The work on <code>{branch}</code> becomes one commit
          {changes && (
            <>
              : {counted(changes.files.length, 'file')}, <Size {...changes} />
            </>
          )}
          .{' '}
          {latest.check?.state === 'passed'
            ? 'Its check passed.'
            : latest.check
              ? 'Its check has not passed.'
              : 'Its last turn had no check.'}
          {comments.length > 0 && ` You have ${counted(comments.length, 'unsent comment')}.`}
        </p>
        <textarea
          rows={2}
          aria-label="Commit message"
          placeholder="Commit message (by default it lists the requests)"
          value={message}
          onChange={({ target }) => setMessage(target.value)}
        />
        <Problem text={wayOut ? refusal?.replace(` ${wayOut[0]}`, '') : refusal} />
        <Problem
          text={result && `Nothing was merged. It conflicts with ${result.into} in ${result.conflicts.join(', ')}.`}
        />
      </div>
      <div className="dialog-foot">
        <Button data-focus onClick={onClose}>
          Cancel
        </Button>
        <Button look={wayOut ? 'danger' : 'primary'} disabled={action.isBusy} onClick={() => merge(options)}>
          {label}
        </Button>
      </div>
    </Dialog>
  );
}

export function Discard({ about: { conversation, branch }, onClose }: Props): ReactNode {
  const action = useAction();
  const discard = async (): Promise<void> => {
    const { snapshot, kept } = await post<Removal>(`/v1/conversations/${conversation}/discard`);
    toast(
      kept
        ? `Discarded, but its worktree stays: ${kept}`
        : `Discarded. ${snapshot ? `The commit ${snapshot.slice(0, 7)} keeps its files.` : ''}`,
    );
    onClose();
  };
  return (
    <Dialog title="Discard this job?" onClose={onClose}>
      <div className="dialog-body">
        <p>
          Its turns are stopped, and its worktree and the branch <code>{branch}</code> are removed. A snapshot keeps the
          files that git does not ignore, and a follow-up brings them back.
        </p>
        <ActionProblem action={action} />
      </div>
      <div className="dialog-foot">
        <Button data-focus onClick={onClose}>
          Cancel
        </Button>
        <Button look="danger" disabled={action.isBusy} onClick={() => action.run(discard)}>
          Discard
        </Button>
      </div>
    </Dialog>
  );
}
