import { createHash } from "node:crypto";
import type { JsonObject } from "../../base/json.ts";
import { ApiError, quote } from "../../protocol/errors.ts";
import { unsupported } from "../../protocol/request.ts";
import type { ModelCall } from "../../turn/backend.ts";
import { functionsOf, requirementsOf } from "../constraints/constraint.ts";
import { EncoderThread } from "../encoding/encoder-thread.ts";
import type { EncodeOptions } from "../encoding/prompt-encoder.ts";
import type { ModelFamily } from "../families/family.ts";
import { detectFamily, FAMILIES, FAMILY_NAMES, familyNamed } from "../families/registry.ts";
import type { Format } from "../format.ts";
import type { Output } from "../output.ts";
import type { TemplateSource } from "./codec.ts";
import { constraintFor } from "./constraint.ts";
import { findRefusedEfforts } from "./efforts.ts";
import { type ModelFiles, readModelTexts, type Templates } from "./model-files.ts";
import { TemplateParser } from "./parser.ts";
import { probeFor } from "./probe.ts";
import { findReasoningTags, reasoningAfter } from "./reasoning-tags.ts";
import { renderVariables, type TemplateSettings } from "./render-variables.ts";
import { Tags } from "./tags.ts";
import { unreadMarkerCheck } from "./unread-markers.ts";

/** A model's chat template and tokenizer, loaded and ready to use. */
export interface Template {
  /** `names` are all the names of the model, which help to detect its family. */
  formatFor(names: string[]): Format;
}

/** Markers that end a turn, though a model's files do not always list them as stop tokens. */
const ENDS_OF_TURN = [
  ...new Set(FAMILIES.flatMap(({ endOfTurn }) => endOfTurn ?? [])),
  "<end_of_turn>",
  "<turn|>",
  "<|endoftext|>",
];

/** Loads a model's tokenizer and template. `override` replaces the templates in its files. */
export async function loadTemplate(
  files: ModelFiles,
  upstream: TemplateSettings,
  override: Templates | undefined,
): Promise<Template> {
  const { tool_parser } = upstream.tokens;
  const texts = readModelTexts(files);
  const templates = override ?? texts.templates;
  if (!templates) throw new Error("the model's files hold no chat template. Set 'chat_template'.");

  const { template } = templates;
  const { tokenizer, namedTokens } = texts;
  const probe = probeFor(template, namedTokens);
  const reasoningTags = findReasoningTags(upstream.profile, template, probe);
  const refusedEfforts = findRefusedEfforts(probe);
  const callTags = FAMILIES.flatMap(({ calls }) => calls.tags);
  const codec = remoteCodec({
    ...templates,
    tokenizer,
    namedTokens,
    tags: reasoningTags ? [reasoningTags.opener, reasoningTags.closer, ...callTags] : callTags,
  });

  const vocabulary = await codec.load();
  const tags = new Tags(vocabulary, template);
  const checkMarker = unreadMarkerCheck({ tags, reasoningTags, callTags, upstream: upstream.name });
  const stopIds = [...texts.stopIds, ...tags.idsOf([namedTokens.eos_token ?? "", ...ENDS_OF_TURN])];

  return {
    formatFor(names) {
      const family = tool_parser ? familyNamed(tool_parser) : detectFamily(names, template);

      return {
        vocabulary,
        sampling: texts.sampling,

        async render(call, options, repaired) {
          refuseUnknownTools(call, upstream.name, template, family);
          const traits = { family, reasoningTags, refusedEfforts };
          const variables = renderVariables(call, upstream, traits, repaired);
          const rendered = await codec.render(variables, options);
          if ("refusal" in rendered) throw refusedByTemplate(rendered.refusal, upstream.name);

          const reasoning =
            reasoningTags && reasoningAfter(rendered.ending, reasoningTags, upstream.profile);
          const requirements = requirementsOf(call);
          const constraint =
            requirements && constraintFor(requirements, { tags, reasoning, family });
          // If the request had no tools at all, a call's tags in the reply are only text.
          const readsCalls = call.tools.length > 0 || call.policy.mode === "none";
          const parserOptions = {
            tags,
            reasoning,
            checkMarker,
            calls: readsCalls ? family?.calls : undefined,
            tools: functionsOf(call),
            answersInJson: typeof requirements?.answer === "object",
          };
          const openParser = (output: Output, tagsMayBeText: boolean) =>
            new TemplateParser(output, { ...parserOptions, tagsMayBeText });
          return { ids: rendered.ids, stopIds, constraint, openParser };
        },
      };
    },
  };
}

/** Returns a proxy for the codec on the encoder thread, which reloads it after a crash. */
function remoteCodec(source: TemplateSource) {
  const { tokenizer, ...rest } = source;
  const key = createHash("sha256").update(tokenizer).update(JSON.stringify(rest)).digest("hex");
  const load = () => EncoderThread.current.load(key, (jobs) => jobs.loadTemplate(key, source));

  return {
    load,
    async render(variables: JsonObject, options: EncodeOptions) {
      await load();
      return EncoderThread.current.run((jobs) => jobs.renderTemplate(key, variables, options));
    },
  };
}

function refuseUnknownTools(
  call: ModelCall,
  upstream: string,
  template: string,
  family?: ModelFamily,
) {
  if (call.tools.length === 0) return;
  if (!/\btools\b/.test(template)) {
    const advice = "Set its 'chat_template' to one that has.";
    throw unsupported(
      "tools",
      `The template of upstream '${upstream}' has no place for them. ${advice}`,
    );
  }
  if (!family) {
    const advice = `Set 'tool_parser' on upstream '${upstream}': ${FAMILY_NAMES.join(", ")}.`;
    throw unsupported("tools", `It is not known how ${quote(call.model)} writes a call. ${advice}`);
  }
}

function refusedByTemplate(reason: string, upstream: string): ApiError {
  const message = `The template of upstream '${upstream}' refused the context: ${quote(reason, 500)}`;
  return new ApiError("upstreamRefused", message, { param: "input" });
}
