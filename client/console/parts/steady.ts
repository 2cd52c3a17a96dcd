import { type MouseEvent, useEffect, useState } from 'react';
import { toast } from './toast';

/** About as long as a person needs to see a change and hold back a click. */
const SETTLE_MS = 600;

interface Props {
  'data-unsteady': true | undefined;
  onClick: (event: MouseEvent) => void;
}

/**
 * For an element whose buttons the host can move or replace. For a moment after `content` has changed, they take no
 * click, since it was aimed at what stood there before. The keyboard's focus moves with its button, so keys still work.
 */
export function useSteady(content: string): Props {
  const [state, setState] = useState({ content, isSteady: false });
  if (state.content !== content) setState({ content, isSteady: false });
  useEffect(() => {
    const timer = setTimeout(() => setState({ content, isSteady: true }), SETTLE_MS);
    return () => clearTimeout(timer);
  }, [content]);
  return {
    'data-unsteady': state.isSteady ? undefined : true,
    onClick: ({ target }) => {
      if (!state.isSteady && target instanceof Element && target.matches('.needs .buttons'))
        toast('This changed just as you clicked, so nothing was done.');
    },
  };
}
