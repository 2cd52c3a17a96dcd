/** What the turns at one gate have in common. */
import type { Standing } from '../../contract/turn';
import { type GateKind, gateKeyOf, readGate } from './gates';
import { type Journal, stored } from './journal';
import { getTurn, type StoredTurn } from './turns';

const GATE_OF_REASON: Partial<Record<string, GateKind>> = {
  login: 'login',
  quota: 'quota',
  usage_limit: 'quota',
  provider: 'provider',
};

/** The first in line looks for them all. The timers of the others only cover a lost wake, and are not worth showing. */
export function withSharedCheck(journal: Journal, turn: StoredTurn, standing: Standing): Standing {
  const kind = turn.obstacle === null ? GATE_OF_REASON[standing.reason ?? ''] : undefined;
  const gate = kind ? readGate(journal, gateKeyOf(journal, kind, turn.agent)) : null;
  if (gate?.scout) return { ...standing, nextCheckAt: null };
  const first = gate?.first && gate.first !== turn.name ? getTurn(journal, gate.first) : null;
  if (!first || (kind !== 'provider' && first.seq > turn.seq)) return standing;
  const { reason, detail, nextCheckAt, expectedResetAt } = stored<Standing>(first.standing);
  const words = reason === 'quota' && standing.reason === 'quota' ? { detail } : {};
  return { ...standing, ...words, nextCheckAt, expectedResetAt };
}
