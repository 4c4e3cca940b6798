import { TimeSlicer } from "../../base/time-slicer.ts";
import { functionsOf, requirementsOf } from "../constraints/constraint.ts";
import type { ModelFamily } from "../families/family.ts";
import { detectFamily, FAMILIES, familyNamed } from "../families/registry.ts";
import type { Format } from "../format.ts";
import type { Output } from "../output.ts";
import { constraintFor } from "./constraint.ts";
import { findEffortTraits } from "./efforts.ts";
import { type ModelFiles, type ModelTexts, readModelTexts, type Templates } from "./model-files.ts";
import { endsOfTurn, ownFamilies, tagsOf } from "./own-families.ts";
import { TemplateParser } from "./parser.ts";
import { findAnswerOpening } from "./prefill.ts";
import { probeFor } from "./probe.ts";
import { findReasoningTags, reasoningAfter } from "./reasoning-tags.ts";
import { refusedByTemplate, refuseUnservedTools } from "./refusals.ts";
import { RemoteCodec } from "./remote-codec.ts";
import { renderVariables, type TemplateSettings, type TemplateTraits } from "./render-variables.ts";
import { Tags } from "./tags.ts";
import { findToolLoopTraits } from "./tool-loop.ts";
import { unreadMarkerCheck } from "./unread-markers.ts";

/** A model's chat template and tokenizer, loaded and ready to use. */
export interface Template {
  /** `names` are all the names of the model, which help to detect its family. */
  formatFor(names: string[]): Promise<Format>;
}

/** What is known of a model before its names are. */
interface LoadedModel {
  upstream: TemplateSettings;
  texts: ModelTexts;
  template: string;
  templateFamily: ModelFamily | undefined;
  traits: Omit<TemplateTraits, "family">;
  codec: RemoteCodec;
}

/** Loads a model's tokenizer and template. `override` replaces the templates in its files. */
export async function loadTemplate(
  files: ModelFiles,
  upstream: TemplateSettings,
  override: Templates | undefined,
): Promise<Template> {
  const texts = readModelTexts(files);
  const templates = override ?? texts.templates;
  if (!templates) {
    throw new Error(
      "the model's files hold no chat template. Set 'chat_template', or set 'protocol' to chat " +
        "if only the engine's own code can render this model, as with DeepSeek V3.2 and V4.",
    );
  }

  const { template } = templates;
  const { tokenizer, namedTokens } = texts;
  const { tool_parser } = upstream.tokens;
  const configured = tool_parser ? familyNamed(tool_parser) : undefined;
  const templateFamily = detectFamily([], template);
  const families = ownFamilies(configured, templateFamily);

  const probe = probeFor(template, namedTokens);
  const reasoningTags = findReasoningTags(upstream.profile, template, probe, families);
  const traits = {
    reasoningTags,
    answerOpening: findAnswerOpening(probe),
    ...findEffortTraits(probe),
    ...findToolLoopTraits(probe),
  };
  const thinkTags = reasoningTags ? [reasoningTags.opener, reasoningTags.closer] : [];
  const codec = new RemoteCodec({
    ...templates,
    tokenizer,
    namedTokens,
    tags: [...thinkTags, ...tagsOf(families)],
    tagSets: FAMILIES.map(({ calls }) => calls.tags),
  });
  await codec.load();

  const model = { upstream, texts, template, templateFamily, traits, codec };
  const formats = new Map<ModelFamily | undefined, Format>();
  return {
    async formatFor(names) {
      const family = configured ?? findFamily(names, model);
      const format = formats.get(family) ?? (await openFormat(model, family));
      formats.set(family, format);
      return format;
    },
  };
}

/** A name is no guide to a model's calls if its template shows them in tags of another kind. */
function findFamily(names: string[], { template, templateFamily, traits }: LoadedModel) {
  const family = detectFamily(names, template);
  if (templateFamily || traits.callTags.length === 0) return family;
  return family?.calls.tags.some((tag) => traits.callTags.includes(tag)) ? family : undefined;
}

async function openFormat(model: LoadedModel, family: ModelFamily | undefined): Promise<Format> {
  const { upstream, texts } = model;
  const { profile } = upstream;
  const { reasoningTags, answerOpening } = model.traits;
  const traits = { ...model.traits, family };
  const families = ownFamilies(family, model.templateFamily);

  const codec = await model.codec.withMarkers(tagsOf(families));
  const vocabulary = await codec.load();
  const tags = new Tags(vocabulary, model.template);
  const callTags = family?.calls.tags ?? [];
  const checkMarker = unreadMarkerCheck({ tags, reasoningTags, callTags, upstream: upstream.name });
  const ends = [texts.namedTokens.eos_token ?? "", ...endsOfTurn(families)];
  const stopIds = [...texts.stopIds, ...tags.idsOf(ends)];

  return {
    vocabulary,
    sampling: texts.sampling,

    async render(call, options, repaired) {
      refuseUnservedTools(call, upstream.name, traits);
      const slicer = new TimeSlicer();
      const variables = await renderVariables(call, upstream, traits, repaired);
      if (slicer.isOverdue) await slicer.yield();
      const text = call.request.prefill;
      const prefill = text ? { text, answerOpening, reasoningTags, profile } : undefined;
      const rendered = await codec.render(variables, options, prefill);
      if ("refusal" in rendered) throw refusedByTemplate(rendered.refusal, upstream.name);

      const reasoning =
        reasoningTags && !prefill
          ? reasoningAfter(rendered.ending, reasoningTags, profile)
          : undefined;
      const requirements = requirementsOf(call);
      const constraint = requirements && constraintFor(requirements, { tags, reasoning, family });
      // If the request had no tools at all, a call's tags in the reply are only text.
      const readsCalls = call.tools.length > 0 || call.policy.mode === "none";
      const parserOptions = {
        tags,
        reasoning,
        checkMarker,
        continuesAnswer: prefill !== undefined,
        calls: readsCalls ? family?.calls : undefined,
        answerTags: family?.answerTags,
        tools: functionsOf(call),
        answersInJson: typeof requirements?.answer === "object",
      };
      const openParser = (output: Output, tagsMayBeText: boolean) =>
        new TemplateParser(output, { ...parserOptions, tagsMayBeText });
      return { ids: rendered.ids, stopIds, constraint, openParser };
    },
  };
}
