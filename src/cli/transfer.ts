export { exportCommand } from "./transfer/export.ts";
export { importCommand } from "./transfer/import.ts";
