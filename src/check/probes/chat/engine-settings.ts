import { Document, isScalar, visit } from "yaml";
import { type Profile, type Quirks, withQuirks } from "../../../backends/profile.ts";
import { resolveProfile } from "../../../backends/profiles.ts";
import { labelOf } from "../../../backends/upstream.ts";
import { upstreamUrl } from "../../../config/upstream-url.ts";
import { printable } from "../../report/printable.ts";
import type { ProbeTarget } from "../parse-target.ts";

/** The settings that the probes found an engine to need, each with the observation behind it. */
export class EngineSettings {
  profileName: string;
  readonly #target: ProbeTarget;
  #quirks: Quirks = {};
  readonly #reasons = new Map<string, string>();

  constructor(target: ProbeTarget) {
    this.#target = target;
    this.profileName = target.upstream.profileName;
    this.#reasons.set("profile", "The host gives it away.");
  }

  get profile(): Profile {
    return resolveProfile(this.profileName, "chat", this.#quirks);
  }

  setProfile(profileName: string, observation: string): void {
    this.profileName = profileName;
    this.#reasons.set("profile", observation);
  }

  /** Adds quirks to the settings. Those that the profile already has are left out of the YAML. */
  addQuirks({ fields = {}, ...rest }: Quirks, observation: string): void {
    const current = new Map<string, unknown>(Object.entries(this.profile));
    const rules = this.profile.fields;
    const changes = [
      ...Object.entries(rest).filter(([key, value]) => current.get(key) !== value),
      ...Object.entries(fields).filter(([key, value]) => (rules[key] ?? "send") !== value),
    ];

    for (const [key] of changes) this.#reasons.set(key, observation);
    this.#quirks = { ...this.#quirks, ...rest, fields: { ...this.#quirks.fields, ...fields } };
  }

  with(trial: Quirks): Profile {
    return withQuirks(this.profile, trial);
  }

  toYaml(redact: (text: string) => string): string {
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
        if (reason) key.commentBefore = ` ${printable(redact(reason))}`;
      },
    });
    return document.toString({ lineWidth: 0 });
  }
}

const variable = (name: string) => `\${${name}}`;

/**
 * Returns the URL to configure. A root without a version gets the full route, because the
 * configuration would otherwise add `/v1` to it.
 */
function urlFor(root: URL): string {
  const label = labelOf(root).replace(/\/$/, "");
  return upstreamUrl.parse(label).pathname === root.pathname ? label : `${label}/chat/completions`;
}

/** Replaces the values of a query with references to variables, because they may hold a key. */
function queryFor({ searchParams }: URL): Record<string, string> {
  const toVariable = (name: string) => variable(`ENGINE_${name.replace(/\W/g, "_").toUpperCase()}`);
  return Object.fromEntries([...searchParams.keys()].map((name) => [name, toVariable(name)]));
}
