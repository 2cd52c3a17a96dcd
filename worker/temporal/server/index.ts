export { findTemporal } from './find-program';
export { outlastRestart } from './outlast';
export { ensureSearchAttributes } from './search-attributes';
export { openTemporal, type TemporalService } from './service';
