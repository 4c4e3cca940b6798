const HEIGHT = 40;

interface PlotProps {
  name: string;
  /** The values, oldest first. A value is null where nothing was measured. */
  values: (number | null)[];
  format(value: number): string;
  minutes: number;
  tone?: "warn";
}

export function Plot({ name, values, format, minutes, tone }: PlotProps) {
  const peak = Math.max(0, ...values.map((value) => value ?? 0));
  const summary = peak > 0 ? `peak ${format(peak)}` : "none";

  return (
    <figure class={`plot ${tone ?? ""}`}>
      <figcaption>
        {name} <span class="quiet">{summary}</span>
      </figcaption>
      <svg
        viewBox={`0 0 ${values.length} ${HEIGHT}`}
        preserveAspectRatio="none"
        role="img"
        aria-label={`${name} over ${minutes} minutes: ${summary}`}
      >
        {values.map((value, at) => {
          if (!value) return null;
          const height = Math.max(1, (value / peak) * HEIGHT);
          return (
            <rect key={at} x={at + 0.1} y={HEIGHT - height} width="0.8" height={height}>
              <title>{format(value)}</title>
            </rect>
          );
        })}
      </svg>
      <div class="axis quiet">
        <span>{minutes} minutes ago</span>
        <span>now</span>
      </div>
    </figure>
  );
}
