import { type Item, isConfigurationUpdate } from "../../protocol/items.ts";
import { configurationFields } from "../../protocol/output-options.ts";
import type { CreateRequest } from "../../protocol/request.ts";
import type { Step } from "./steps.ts";

// A `configuration_update` item changes the effort or the format until a later one replaces that.

export const updatesConfiguration = (step: Step) =>
  step.type === "input" && isConfigurationUpdate(step.item);

/** Applies the history's updates to the request, for an upstream that does not know the item. */
export function withUpdatesApplied(request: CreateRequest, steps: Step[]): CreateRequest {
  const items = steps.flatMap((step) => (step.type === "input" ? step.item : []));
  const { reasoning, text } = latestSettings(items.filter(isConfigurationUpdate));
  const { effort } = reasoning ?? {};
  const { format } = text ?? {};

  return {
    ...request,
    ...(effort && { reasoning: { summary: undefined, ...request.reasoning, effort } }),
    ...(format && { text: { ...request.text, format } }),
  };
}

/** Merges all the updates among these items into one, at the position of the last. */
export function withUpdatesMerged(items: Item[]): Item[] {
  const updates = items.filter(isConfigurationUpdate);
  return items.flatMap((item) => {
    if (!isConfigurationUpdate(item)) return item;
    return item === updates.at(-1) ? { ...item, ...latestSettings(updates) } : [];
  });
}

function latestSettings(updates: Item[]) {
  const settings = configurationFields.parse({});
  for (const update of updates) {
    const { reasoning, text } = configurationFields.safeParse(update).data ?? {};
    const effort = reasoning?.effort ?? settings.reasoning?.effort;
    if (reasoning) settings.reasoning = { ...settings.reasoning, ...reasoning, effort };
    if (text?.format) settings.text = text;
  }
  return settings;
}
