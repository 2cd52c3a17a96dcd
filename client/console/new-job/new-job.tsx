import type { ReactNode, SyntheticEvent } from 'react';
import type { Sent } from '../../../contract/host-api';
import { addressOf, goTo } from '../addresses';
import { sendOnce, useAction } from '../host/action';
import { useChoices } from '../host/queries';
import { post } from '../host/request';
import { markOf } from '../host/turns';
import { SEND_KEYS, submitOnCtrlEnter } from '../keys';
import { Button } from '../parts/button';
import { Dialog } from '../parts/dialog';
import { AttachButton, Attached, useImages } from '../parts/images';
import { ActionProblem } from '../parts/problem';
import { useStored } from '../stored';

const DRAFT = 'newJob';

/** What is missing has not been touched, and follows the repository or the host. */
interface Draft {
  text: string;
  repository?: string;
  agent?: string;
  worktree?: boolean;
  until?: string;
}

const EMPTY: Draft = { text: '' };

/** Such as `upgrade-to-react-19-k3f9x2`. */
function nameFor(text: string, id: string): string {
  const words = text
    .slice(0, 200)
    .toLowerCase()
    .match(/[a-z0-9]+/g) ?? ['job'];
  return `${words.slice(0, 4).join('-').slice(0, 32).replace(/-$/, '')}-${id.slice(0, 6)}`;
}

export function NewJob({ onClose }: { onClose: () => void }): ReactNode {
  const [draft, setDraft] = useStored(DRAFT, EMPTY);
  const images = useImages(DRAFT);
  const action = useAction();
  const choices = useChoices();
  const { repositories = [], agents = [] } = choices.data ?? {};
  const usable = repositories.filter(({ exists }) => exists);
  const agent = agents.find(({ name }) => name === (draft.agent ?? 'default')) ?? agents[0];
  const repository = draft.repository ?? agent?.workspace ?? usable[0]?.path ?? '';
  const known = usable.find(({ path }) => path === repository);
  const mayBranch = repository.trim() !== '' && known?.isGit !== false;
  const worktree = mayBranch && (draft.worktree ?? true);
  const until = draft.until ?? known?.until ?? '';
  const isBlank = draft.text.trim() === '' && images.files.length === 0;
  const change = (fields: Partial<Draft>): void => setDraft({ ...draft, ...fields });

  const submit = (event: SyntheticEvent): void => {
    event.preventDefault();
    if (isBlank || choices.isPending) return;
    // What was sent is fixed, so that a retry is the same request though the host's choices have changed.
    change({ repository, agent: agent?.name, worktree: mayBranch ? worktree : draft.worktree, until });
    const request = {
      text: draft.text,
      agent: agent?.name,
      workspace: repository.trim() || undefined,
      worktree: worktree || undefined,
      until: until.trim() === '' ? (known?.until ? false : undefined) : until,
    };
    const send = async (): Promise<void> => {
      const { view } = await sendOnce(DRAFT, [request, images.files.map(markOf)], (id) =>
        post<Sent>('/v1/turns', { ...request, conversation: nameFor(draft.text, id), id }, images.files),
      );
      setDraft(EMPTY);
      images.set([]);
      onClose();
      goTo(addressOf('conversation', view.conversation));
    };
    action.run(send, { isRepeatable: true });
  };

  return (
    <Dialog title="New job" isWide onClose={onClose}>
      <form onSubmit={submit} onKeyDown={submitOnCtrlEnter} {...images.handlers}>
        <div className="dialog-body">
          <textarea
            data-focus
            className="request"
            aria-label="Request"
            placeholder="What should Codex do? You can paste images too."
            rows={6}
            value={draft.text}
            readOnly={action.isBusy}
            onChange={({ target }) => change({ text: target.value })}
          />
          <Attached images={images} />
          <fieldset className="fields" disabled={action.isBusy}>
            <label>
              Repository
              <input
                list="repositories"
                placeholder="A folder's absolute path, or none"
                spellCheck={false}
                value={repository}
                onChange={({ target }) => change({ repository: target.value })}
              />
            </label>
            <datalist id="repositories">
              {usable.map(({ path }) => (
                <option key={path} value={path} />
              ))}
            </datalist>
            <label>
              Agent
              <select value={agent?.name ?? ''} onChange={({ target }) => change({ agent: target.value })}>
                {agents.map(({ name }) => (
                  <option key={name}>{name}</option>
                ))}
              </select>
            </label>
            <label>
              Check that must pass
              <input
                className="mono"
                placeholder="None. For example: npm test"
                spellCheck={false}
                value={until}
                onChange={({ target }) => change({ until: target.value })}
              />
            </label>
            <label className="choice">
              <input
                type="checkbox"
                checked={worktree}
                disabled={!mayBranch}
                onChange={({ target }) => change({ worktree: target.checked })}
              />
              In its own worktree
            </label>
          </fieldset>
          <ActionProblem action={action} />
        </div>
        <div className="dialog-foot">
          <AttachButton images={images} />
          <span className="grow" />
          <kbd className="wide-only">{SEND_KEYS}</kbd>
          <Button type="submit" look="primary" disabled={isBlank || action.isBusy || choices.isPending}>
            Start job
          </Button>
        </div>
      </form>
    </Dialog>
  );
}
