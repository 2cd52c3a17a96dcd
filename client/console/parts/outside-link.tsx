import type { ReactNode } from 'react';

/** The only way by which an address from the host becomes a link. One that is not http or https stays text. */
export function OutsideLink({ href, children }: { href?: string | null; children: ReactNode }): ReactNode {
  if (!href || !/^https?:\/\//i.test(href)) return <span title={href ?? undefined}>{children}</span>;
  return (
    <a href={href} title={href} target="_blank" rel="noopener noreferrer">
      {children}
    </a>
  );
}
