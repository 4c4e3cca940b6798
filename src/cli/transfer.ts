export { exportCommand } from "../store/transfer/export.ts";
export { importCommand } from "../store/transfer/import.ts";
