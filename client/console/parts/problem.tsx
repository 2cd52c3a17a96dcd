import { CircleAlert } from 'lucide-react';
import type { ReactNode } from 'react';
import type { Action } from '../host/action';
import { Button } from './button';

/** The host's own words, in which commands stand between backticks. */
export function Words({ text }: { text: string }): ReactNode {
  return text.split(/`([^`\n]+)`/).map((piece, index) => (index % 2 === 1 ? <code key={index}>{piece}</code> : piece));
}

export function Problem({ text, children }: { text: string | null | undefined; children?: ReactNode }): ReactNode {
  if (!text) return null;
  return (
    <div role="alert" className="problem">
      <CircleAlert />
      <p>
        <Words text={text} />
      </p>
      {children}
    </div>
  );
}

export function ActionProblem({ action: { error, isBusy, cancel } }: { action: Action }): ReactNode {
  if (!error || !isBusy) return <Problem text={error?.message} />;
  return (
    <Problem text={`${error.message} This is sent as soon as it is back.`}>
      <Button look="small" onClick={cancel}>
        Stop trying
      </Button>
    </Problem>
  );
}
