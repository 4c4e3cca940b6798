import { execFile } from "node:child_process";
import { promisify } from "node:util";

/**
 * Makes a running process's writes fail past this offset of any file. Only the soft limit is set,
 * so "unlimited" lifts it again without privileges. `account` is the process's, if it is another.
 */
export async function limitFileSize(pid, bytes, account = {}) {
  await promisify(execFile)("prlimit", [`--pid=${pid}`, `--fsize=${bytes}:`], account);
}
