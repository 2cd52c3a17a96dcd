/** All that the page shows of one turn. Its log is read on from where the last reading ended. */
import { queryOptions, type UseQueryOptions } from '@tanstack/react-query';
import type { Timeline } from '../../../contract/console';
import type { LogEntry, LogPage } from '../../../contract/jobs/log';
import type { TurnView } from '../../../contract/turn';
import { queries } from '../host/queries';
import { get } from '../host/request';
import { type Block, blocksOf } from './entries';

export interface Story {
  view: TurnView;
  timeline: Timeline;
  log: LogEntry[];
  cursor: string | undefined;
  blocks: Block[];
}

async function readStory(turn: string): Promise<Story> {
  const path = `/v1/turns/${turn}`;
  const readLog = async (): Promise<Pick<Story, 'log' | 'cursor'>> => {
    let { log = [], cursor } = queries.getQueryData<Story>(['story', turn]) ?? {};
    for (let more = true; more;) {
      const page: LogPage = await get(`${path}/log`, { after: cursor });
      [log, cursor, more] = [log.concat(page.entries), page.cursor, page.more];
    }
    return { log, cursor };
  };
  const [view, timeline, read] = await Promise.all([get<TurnView>(path), get<Timeline>(`${path}/timeline`), readLog()]);
  return { view, timeline, ...read, blocks: blocksOf(read.log) };
}

export function storyQuery(turn: string): UseQueryOptions<Story, Error, Story, string[]> {
  return queryOptions({ queryKey: ['story', turn], queryFn: () => readStory(turn), structuralSharing: false });
}
