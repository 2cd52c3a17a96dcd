/** Something that the user asks the host to do. */
import { useEffect, useRef, useState } from 'react';
import { store, stored } from '../stored';
import { refresh } from './queries';
import { isAway } from './request';

const RETRY_MS = 1000;

export interface Action {
  /** Does nothing while an earlier one is under way. One that is safe to repeat is tried until the host answers. */
  run: (work: () => Promise<unknown>, options?: { isRepeatable: boolean }) => void;
  /** Ends the tries. */
  cancel: () => void;
  isBusy: boolean;
  error: Error | null;
}

export function useAction(): Action {
  const [state, setState] = useState<Pick<Action, 'isBusy' | 'error'>>({ isBusy: false, error: null });
  const current = useRef<object | null>(null);
  useEffect(
    () => () => {
      current.current = null;
    },
    [],
  );

  const attempt = async (work: () => Promise<unknown>, isRepeatable: boolean): Promise<void> => {
    const own = (current.current = {});
    setState({ isBusy: true, error: null });
    while (current.current === own) {
      const error = await work().then(
        () => null,
        (cause: unknown) => cause as Error,
      );
      void refresh('turns');
      if (current.current !== own) return;
      const isBusy = isRepeatable && isAway(error);
      setState({ isBusy, error });
      if (isBusy) await new Promise((resolve) => setTimeout(resolve, RETRY_MS));
      else current.current = null;
    }
  };
  return {
    ...state,
    run: (work, options) => {
      if (current.current === null) void attempt(work, options?.isRepeatable ?? false);
    },
    cancel: () => {
      current.current = null;
      setState({ isBusy: false, error: null });
    },
  };
}

/**
 * Gives `send` the same id for the same request until it has gone through, also after a reload. The host takes a
 * repeat for the same turn.
 */
export async function sendOnce<T>(draft: string, request: unknown, send: (id: string) => Promise<T>): Promise<T> {
  const key = `attempt.${draft}`;
  const content = JSON.stringify(request);
  const earlier = stored<{ content: string; id: string } | null>(key, null);
  const random = [...crypto.getRandomValues(new Uint8Array(8))].map((byte) => (byte % 36).toString(36)).join('');
  const id = earlier?.content === content ? earlier.id : random;
  store(key, { content, id });
  const result = await send(id);
  store(key, null);
  return result;
}
