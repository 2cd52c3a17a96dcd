import {
  CircleCheck,
  CircleDashed,
  CirclePause,
  CircleSlash,
  CircleX,
  Clock,
  GitMerge,
  LoaderCircle,
  type LucideIcon,
  MessageCircleQuestion,
  ShieldQuestion,
} from 'lucide-react';
import type { ReactNode } from 'react';
import type { TurnSummary } from '../../../contract/console';
import type { State } from '../../../contract/states';
import { standingOf } from '../standing';

const OF_NEED = { question: MessageCircleQuestion, approval: ShieldQuestion, check: CircleX, hold: CirclePause };
const OF_REVIEW = { merged: GitMerge, discarded: CircleSlash };
const OF_STATE: Record<State, LucideIcon> = {
  queued: CircleDashed,
  running: LoaderCircle,
  waiting: Clock,
  held: CirclePause,
  completed: CircleCheck,
  failed: CircleX,
  stopped: CircleSlash,
  withdrawn: CircleSlash,
};

export function StatusIcon({ summary }: { summary: TurnSummary }): ReactNode {
  const { review, needs, state } = summary;
  const Icon = review ? OF_REVIEW[review] : needs ? OF_NEED[needs] : OF_STATE[state];
  return <Icon className={`${standingOf(summary).tone} ${state === 'running' ? 'spin' : ''}`} />;
}

export function StatusLabel({ summary }: { summary: TurnSummary }): ReactNode {
  const { words, tone } = standingOf(summary);
  return <span className={`label ${tone}`}>{words}</span>;
}
