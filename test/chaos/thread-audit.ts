/** What reached the model twice, and what took effect twice. */
import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import type { TurnView } from '../../contract/turn';
import { type Job, jobNameIn, NOTE } from './jobs';
import type { Fault } from './kinds';
import type { World } from './world';

/** The holds that tell a person that work may be done which the thread does not show. */
const WARNINGS = ['unknown_effect', 'thread_lost'];

const lostLines = (faults: Fault[], from: number, to: number) =>
  faults.some((fault) => fault.losesLines && fault.to >= from && fault.from <= to);

/**
 * Each model request carries its whole thread, so a request that was sent twice shows in one, or in two threads. It
 * may move to another thread only after a fault that could take it from the first, and never comes back.
 */
export function sentTwice({ heard, jobs }: World, faults: Fault[]) {
  const threadsOf = new Map<string, string[]>();
  const twice = new Set<string>();
  for (const { texts, threadId, at } of heard) {
    for (const text of texts.filter((each) => !each.startsWith(NOTE))) {
      if (texts.indexOf(text) !== texts.lastIndexOf(text)) twice.add(text);
      const threads = threadsOf.get(text) ?? [];
      if (threads.at(-1) === threadId) continue;
      const mayMove = !threads.includes(threadId) && lostLines(faults, jobs.get(jobNameIn(text))?.askedAt ?? at, at);
      if (threads.length > 0 && !mayMove) twice.add(text);
      threadsOf.set(text, [...threads, threadId]);
    }
  }
  return [...twice];
}

/** A repeat is `warned` only if the thread could have lost the command, and the turn was held for it between the two. */
export function effectsIn(
  world: World,
  faults: Fault[],
  views: TurnView[],
  viewOf: (job: Job) => TurnView | undefined,
) {
  const files = [...new Set(views.map(({ workspace }) => join(workspace, 'effects')))].filter(existsSync);
  const lines = files.flatMap((file) => readFileSync(file, 'utf8').split('\n').filter(Boolean));
  const lastAt = new Map<string, number>();
  const effects = { count: lines.length, repeated: [] as string[], warned: 0 };
  for (const [effect, heard] of lines.map((line) => line.split(' '))) {
    const [before, { at }] = [lastAt.get(effect), world.heard[Number(heard)]];
    lastAt.set(effect, at);
    if (before === undefined) continue;
    const turn = viewOf(world.jobs.get(jobNameIn(effect))!)?.turn;
    const wasHeld = [...world.holds.values()].some(
      (hold) => hold.view.turn === turn && WARNINGS.includes(hold.view.reason!) && hold.at > before && hold.at < at,
    );
    if (wasHeld && lostLines(faults, before, at)) effects.warned++;
    else effects.repeated.push(`${effect} of ${JSON.stringify({ turn })}`);
  }
  return effects;
}
