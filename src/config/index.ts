export type { OfferFields, ProviderFields, SourceFields } from "../fields/index.js";
export type { ProviderRow, Row, SourceRow } from "./row.js";
export type { EditOptions, HistoryEntry, HistoryOptions, RowChange, Table } from "./table.js";
