/** What the page reads from the host. Nothing grows stale with time: the host's events say when to read again. */
import {
  type InfiniteData,
  keepPreviousData,
  QueryClient,
  type QueryKey,
  useInfiniteQuery,
  type UseInfiniteQueryResult,
  useQuery,
  type UseQueryResult,
} from '@tanstack/react-query';
import type { Choices, InboxPage, SectionCounts, TurnSummary } from '../../../contract/console';
import { get, isAway } from './request';

/** However often something changes, it is read at most this often. */
const REFRESH_MS = 200;

export const queries = new QueryClient({
  defaultOptions: {
    queries: {
      staleTime: Infinity,
      // The host is on this machine, so the browser's being offline says nothing of it.
      networkMode: 'always',
      retry: (failures, error) => failures < 2 && isAway(error),
    },
  },
});

const refreshing = new Map<string, { isDue: boolean }>();

/** Reads again. A reading that is under way is let finish, since a busy host would otherwise never get one through. */
export async function refresh(...queryKey: QueryKey): Promise<void> {
  const name = JSON.stringify(queryKey);
  const running = refreshing.get(name);
  if (running) {
    running.isDue = true;
    return;
  }
  const state = { isDue: true };
  refreshing.set(name, state);
  while (state.isDue) {
    state.isDue = queries.isFetching({ queryKey }) > 0;
    await queries.invalidateQueries({ queryKey }, { cancelRefetch: false });
    await new Promise((resolve) => setTimeout(resolve, REFRESH_MS));
  }
  refreshing.delete(name);
}

export type TurnFilter = Partial<Record<'section' | 'state' | 'repository' | 'conversation' | 'text', string>>;

export type Turns = UseInfiniteQueryResult<{ turns: TurnSummary[]; counts: SectionCounts | undefined }>;

function joined({ pages }: InfiniteData<InboxPage>): NonNullable<Turns['data']> {
  return { turns: pages.flatMap(({ turns }) => turns), counts: pages[0]?.counts };
}

export function useTurns(filter: TurnFilter, limit: number, enabled = true): Turns {
  return useInfiniteQuery({
    queryKey: ['turns', filter, limit],
    queryFn: ({ pageParam }) => get<InboxPage>('/v1/inbox', { ...filter, limit: String(limit), before: pageParam }),
    initialPageParam: null as string | null,
    getNextPageParam: ({ next }) => next,
    select: joined,
    placeholderData: keepPreviousData,
    enabled,
  });
}

export function useChoices(): UseQueryResult<Choices> {
  return useQuery({ queryKey: ['choices'], queryFn: () => get<Choices>('/v1/choices'), staleTime: 0 });
}
