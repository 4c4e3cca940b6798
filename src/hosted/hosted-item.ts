import type { CallWriter, OtherFields } from "../turn/backend.ts";
import type { NativeState } from "../turn/history/entry.ts";
import type { OpenItem } from "../turn/tools/hosted-tool.ts";

/** Opens the item of a hosted tool. `native` is the upstream's state for the call that led to it. */
export function openHostedItem(
  openItem: OpenItem,
  item: OtherFields & { id: string },
  native?: NativeState,
) {
  const writer = openItem(item);
  Object.assign(writer.native, native, {
    origin: native?.origin || writer.native.origin,
    isHosted: true,
  });
  return { writer, close: (changes: object = {}) => writer.close({ ...item, ...changes }) };
}

/** Collects a call's arguments, for an item that can be opened only once they are whole. */
export function bufferCall(onWhole: (text: string, native: NativeState) => void): CallWriter {
  const native = { origin: "" };
  let text = "";
  return {
    native,
    write(piece) {
      text += piece;
    },
    close: () => onWhole(text, native),
  };
}
