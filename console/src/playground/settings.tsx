import { useEffect } from "preact/hooks";
import { useLoad } from "../use-load.ts";
import type { Chat } from "./use-chat.ts";

export function Settings({ form, edit }: Pick<Chat, "form" | "edit">) {
  const { data, error } = useLoad<{ data: { id: string }[] }>("../v1/models");
  const models = data?.data.map(({ id }) => id) ?? [];

  useEffect(() => {
    if (form.model === "" && models[0]) edit({ model: models[0] });
  }, [data]);

  return (
    <div class="card settings">
      <label>
        Model
        <input
          list="models"
          required
          value={form.model}
          onInput={(event) => edit({ model: event.currentTarget.value })}
        />
      </label>
      <datalist id="models">
        {models.map((model) => (
          <option key={model} value={model} />
        ))}
      </datalist>
      {error && <p class="notice warn">The models could not be listed. {error.message}</p>}
      <TextField
        name="Instructions"
        value={form.instructions}
        onChange={(instructions) => edit({ instructions })}
      />
      <TextField
        name="Tools, as JSON"
        value={form.tools}
        onChange={(tools) => edit({ tools })}
        isCode
      />
    </div>
  );
}

interface TextFieldProps {
  name: string;
  value: string;
  onChange(text: string): void;
  isRequired?: boolean;
  isCode?: boolean;
}

export function TextField({ name, value, onChange, isRequired, isCode }: TextFieldProps) {
  return (
    <label>
      {name}
      <textarea
        class={isCode ? "code" : undefined}
        rows={isCode ? 18 : 3}
        spellcheck={!isCode}
        required={isRequired}
        value={value}
        onInput={(event) => onChange(event.currentTarget.value)}
        onKeyDown={({ key, ctrlKey, metaKey, currentTarget }) => {
          if (key === "Enter" && (ctrlKey || metaKey)) currentTarget.form?.requestSubmit();
        }}
      />
    </label>
  );
}
