/** Each item as `kind: text`, where the kind of a message is its phase and that of a call its name. */
export function outlineOf({ output }) {
  return output.map((item) => {
    const text = item.arguments ?? item.content.map((part) => part.text).join("");
    const cut = item.status === "incomplete" ? " (cut)" : "";
    return `${item.name ?? item.phase ?? item.type}${cut}: ${text}`;
  });
}
