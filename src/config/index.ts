export type { ProviderFields, SourceFields } from "./fields.js";
export type { ProviderRow, Row, SourceRow } from "./row.js";
export type { EditOptions, HistoryEntry, HistoryOptions, RowChange, Table } from "./table.js";
