export interface StoredRecord {
  seq: number;
  at: number;
  turn: string;
  key: string;
  type: string;
  data: string;
}
