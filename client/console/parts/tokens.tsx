import type { ReactNode } from 'react';
import { revealed } from '../format';
import type { Token } from './highlight';

export function Tokens({ tokens }: { tokens: Token[] }): ReactNode {
  return tokens.map(({ text, className }, index) => (
    <span key={index} className={className}>
      {revealed(text)}
    </span>
  ));
}
