import { type KeyboardEvent as ReactKeyboardEvent, useEffect, useEffectEvent } from 'react';

const TAKES_TEXT = 'input:not([type=checkbox]), textarea, select';

export const SEND_KEYS = /Mac|iPhone|iPad/.test(navigator.userAgent) ? '⌘ ↵' : 'Ctrl ↵';

/** Single keys, which do nothing while the user types or a dialog is open. */
export function useKeys(actions: Partial<Record<string, () => void>>): void {
  const onKey = useEffectEvent((event: KeyboardEvent) => {
    if (event.ctrlKey || event.metaKey || event.altKey || event.defaultPrevented) return;
    if (document.querySelector('dialog[open]')) return;
    if (event.target instanceof HTMLElement && event.target.matches(TAKES_TEXT)) {
      if (event.key !== 'Escape' || event.isComposing) return;
      // A search field would be cleared too.
      event.preventDefault();
      event.target.blur();
      return;
    }
    const action = actions[event.key];
    if (action) event.preventDefault();
    action?.();
  });
  useEffect(() => {
    addEventListener('keydown', onKey);
    return () => removeEventListener('keydown', onKey);
  }, []);
}

/** For a form's `onKeyDown`. */
export function submitOnCtrlEnter(event: ReactKeyboardEvent<HTMLFormElement>): void {
  if (event.key !== 'Enter' || !(event.ctrlKey || event.metaKey) || event.nativeEvent.isComposing) return;
  event.preventDefault();
  event.currentTarget.requestSubmit();
}
