import type { ComponentProps, ReactNode } from 'react';

interface Props extends Omit<ComponentProps<'button'>, 'onClick' | 'className'> {
  look?: string;
  onClick?: () => void;
}

/** The second half of a double click is ignored: by then another turn's button may have moved under the pointer. */
export function Button({ look = '', onClick, type = 'button', ...rest }: Props): ReactNode {
  return (
    <button
      {...rest}
      type={type}
      className={`button ${look}`}
      onClick={(event) => (event.detail > 1 ? event.preventDefault() : onClick?.())}
    />
  );
}
