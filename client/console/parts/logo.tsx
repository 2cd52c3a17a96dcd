import type { ReactNode } from 'react';

export function Logo(): ReactNode {
  return (
    <svg className="logo" viewBox="0 0 24 24" aria-hidden="true">
      <rect width="24" height="24" rx="6" fill="#5457d6" />
      <path d="M17.5 12A5.5 5.5 0 1 1 12 6.5" fill="none" stroke="#fff" strokeWidth="2.4" strokeLinecap="round" />
      <circle cx="16.2" cy="7.8" r="1.6" fill="#fff" />
    </svg>
  );
}
