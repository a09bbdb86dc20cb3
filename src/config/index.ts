export type { OfferFields, OfferKey, ProviderFields, RowScope, SourceFields } from "../fields/index.js";
export type { HistoryEntry } from "./history.js";
export type { OfferRow, ProviderRow, Row, SourceRow } from "./row.js";
export type { EditOptions, HistoryOptions, Offers, RowChange, Table } from "./table.js";
