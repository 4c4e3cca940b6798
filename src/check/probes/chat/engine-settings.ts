import { Document, isScalar, visit } from "yaml";
import { type Profile, type Quirks, withQuirks } from "../../../backends/profile.ts";
import { resolveProfile } from "../../../backends/profiles.ts";
import { labelOf } from "../../../backends/upstream.ts";
import { printable } from "../../../cli/check/printable.ts";
import { upstreamUrl } from "../../../config/upstream-url.ts";
import type { Target } from "../parse-target.ts";

/** What the probes have learnt that an engine needs, each with the observation behind it. */
export class EngineSettings {
  profileName: string;
  readonly #target: Target;
  #quirks: Quirks = {};
  readonly #reasons = new Map<string, string>();

  constructor(target: Target) {
    this.#target = target;
    this.profileName = target.upstream.profileName;
    this.#reasons.set("profile", "The host gives it away.");
  }

  get profile(): Profile {
    return resolveProfile(this.profileName, "chat", this.#quirks);
  }

  name(profileName: string, observation: string): void {
    this.profileName = profileName;
    this.#reasons.set("profile", observation);
  }

  /** What the named profile already says is left out. */
  need({ fields = {}, ...rest }: Quirks, observation: string): void {
    const current = new Map<string, unknown>(Object.entries(this.profile));
    const rules = this.profile.fields;
    const news = [
      ...Object.entries(rest).filter(([key, value]) => current.get(key) !== value),
      ...Object.entries(fields).filter(([key, value]) => (rules[key] ?? "send") !== value),
    ];

    for (const [key] of news) this.#reasons.set(key, observation);
    this.#quirks = { ...this.#quirks, ...rest, fields: { ...this.#quirks.fields, ...fields } };
  }

  with(trial: Quirks): Profile {
    return withQuirks(this.profile, trial);
  }

  toYaml(hide: (text: string) => string): string {
    const { root, upstream } = this.#target;
    const { fields = {}, ...quirks } = this.#quirks;
    const needed = (settings: object) =>
      Object.fromEntries(Object.entries(settings).filter(([key]) => this.#reasons.has(key)));
    const ownFields = needed(fields);

    const settings = {
      urls: [urlFor(root)],
      protocol: "chat",
      api_key: upstream.apiKey && variable("ENGINE_KEY"),
      query: root.search ? queryFor(root) : undefined,
      profile: this.profileName === "default" ? undefined : this.profileName,
      ...needed(quirks),
      fields: Object.keys(ownFields).length > 0 ? ownFields : undefined,
    };
    const document = new Document({ upstreams: [settings] });

    visit(document, {
      Pair: (_, { key }) => {
        if (!isScalar(key)) return;
        const reason = this.#reasons.get(String(key.value));
        if (reason) key.commentBefore = ` ${printable(hide(reason))}`;
      },
    });
    return document.toString({ lineWidth: 0 });
  }
}

const variable = (name: string) => `\${${name}}`;

/** A root without a version needs its route, or the configuration would add `/v1` to it. */
function urlFor(root: URL): string {
  const label = labelOf(root).replace(/\/$/, "");
  return upstreamUrl.parse(label).pathname === root.pathname ? label : `${label}/chat/completions`;
}

/** A query may hold a key, so its values are left to variables. */
function queryFor({ searchParams }: URL): Record<string, string> {
  const toVariable = (name: string) => variable(`ENGINE_${name.replace(/\W/g, "_").toUpperCase()}`);
  return Object.fromEntries([...searchParams.keys()].map((name) => [name, toVariable(name)]));
}
