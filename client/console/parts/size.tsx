import type { ReactNode } from 'react';
import { figure } from '../format';

export function Size({ insertions, deletions }: { insertions: number; deletions: number }): ReactNode {
  return (
    <span className="size">
      <span className="good">+{figure(insertions)}</span> <span className="bad">−{figure(deletions)}</span>
    </span>
  );
}
