import type { Client } from '@temporalio/client';
import type { Journal } from '../../../activities/journal/store/journal';
import { countsOf } from '../../../activities/journal/reading/counts';
import type { HostStatus } from '../../../contract/host-api';
import { Schedules } from '../../temporal/schedules';
import { metricsRoute } from './metrics-route';
import type { Route } from './route';
import { scheduleRoutes } from './schedule-routes';
import type { HostSettings } from '../../../activities/journal/host-settings';
import type { Home } from '../../../contract/home';

export function operationsRoutes(
  journal: Journal,
  settings: () => HostSettings,
  home: Home,
  client: Client,
  status: () => HostStatus,
): Route[] {
  return [
    ...scheduleRoutes(new Schedules(client, journal, settings, home)),
    metricsRoute(() => countsOf(journal), status),
  ];
}
