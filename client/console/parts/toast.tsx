import { type ReactNode, useEffect, useState } from 'react';

const SHOWN_MS = 8000;

interface Toast {
  text: string;
  undo?: () => Promise<unknown>;
}

let show: (toast: Toast) => void = () => undefined;

export function toast(text: string, undo?: Toast['undo']): void {
  show({ text, undo });
}

export function Toasts(): ReactNode {
  const [shown, setShown] = useState<Toast | null>(null);
  useEffect(() => {
    show = setShown;
    const timer = setTimeout(() => setShown(null), SHOWN_MS);
    return () => clearTimeout(timer);
  }, [shown]);
  const undo = (): void =>
    void shown?.undo?.().then(
      () => setShown(null),
      (error: unknown) => setShown({ ...shown, text: (error as Error).message }),
    );
  return (
    <div role="status" className="toasts">
      {shown && (
        <div className="toast">
          {shown.text}
          {shown.undo && (
            <button type="button" onClick={undo}>
              Undo
            </button>
          )}
        </div>
      )}
    </div>
  );
}
