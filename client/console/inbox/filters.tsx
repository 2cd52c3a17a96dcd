import { Search } from 'lucide-react';
import { type ReactNode, useRef } from 'react';
import { STATES } from '../../../contract/states';
import { baseName, sentence } from '../format';
import { useChoices } from '../host/queries';
import { useKeys } from '../keys';

export const NO_FILTER = { text: '', repository: '', state: '' };

export interface FilterProps {
  filter: typeof NO_FILTER;
  setFilter: (filter: typeof NO_FILTER) => void;
}

export function Filters({ filter, setFilter }: FilterProps): ReactNode {
  const choices = useChoices();
  const paths = choices.data?.repositories.map(({ path }) => path) ?? [];
  const isAmbiguous = (path: string): boolean => paths.filter((each) => baseName(each) === baseName(path)).length > 1;
  const search = useRef<HTMLInputElement>(null);
  useKeys({ '/': () => search.current?.select() });
  return (
    <div className="filters" role="search">
      <label className="search">
        <Search />
        <input
          ref={search}
          type="search"
          aria-label="Filter by text"
          placeholder="Filter"
          maxLength={200}
          value={filter.text}
          onChange={({ target }) => setFilter({ ...filter, text: target.value })}
        />
      </label>
      <select
        aria-label="Filter by repository"
        value={filter.repository}
        onFocus={() => void choices.refetch()}
        onChange={({ target }) => setFilter({ ...filter, repository: target.value })}
      >
        <option value="">All repositories</option>
        {paths.map((path) => (
          <option key={path} value={path}>
            {isAmbiguous(path) ? path : baseName(path)}
          </option>
        ))}
      </select>
      <select
        aria-label="Filter by state"
        value={filter.state}
        onChange={({ target }) => setFilter({ ...filter, state: target.value })}
      >
        <option value="">All states</option>
        {STATES.map((state) => (
          <option key={state} value={state}>
            {sentence(state)}
          </option>
        ))}
      </select>
    </div>
  );
}
