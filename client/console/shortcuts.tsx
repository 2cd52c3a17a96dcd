import type { ReactNode } from 'react';
import { SEND_KEYS } from './keys';
import { Dialog } from './parts/dialog';

const GROUPS: Record<string, [keys: string[], does: string][]> = {
  Everywhere: [
    [['n'], 'New job'],
    [['i'], 'Inbox'],
    [['h'], 'Host'],
    [[SEND_KEYS], 'Send what you typed'],
    [['Esc'], 'Leave a field or a dialog'],
  ],
  Inbox: [
    [['j', 'k'], 'Next and previous turn'],
    [['↵'], 'Open it'],
    [['e'], 'Mark it as reviewed'],
    [['/'], 'Filter'],
  ],
  Conversation: [
    [['r'], 'Reply'],
    [['d'], 'To the changes, and back'],
  ],
  Changes: [
    [['j', 'k'], 'Next and previous line'],
    [[']', '['], 'Next and previous file'],
    [['c'], 'Comment on the line'],
    [['s'], 'Unified or split'],
  ],
};

export function Shortcuts({ onClose }: { onClose: () => void }): ReactNode {
  return (
    <Dialog title="Keyboard shortcuts" isWide onClose={onClose}>
      <div className="dialog-body shortcuts">
        {Object.entries(GROUPS).map(([name, shortcuts]) => (
          <section key={name}>
            <h3>{name}</h3>
            <dl>
              {shortcuts.map(([keys, does]) => (
                <div key={does}>
                  <dt>{does}</dt>
                  <dd>
                    {keys.map((key) => (
                      <kbd key={key}>{key}</kbd>
                    ))}
                  </dd>
                </div>
              ))}
            </dl>
          </section>
        ))}
      </div>
    </Dialog>
  );
}
