import { useEffect, useRef, useState } from "preact/hooks";
import UPlot from "uplot";
import { state } from "../state.js";
import { calendarDay, NONE } from "../text.js";
import { Dot } from "./shares.js";

interface ChartSeries {
  name: string;
  colour: string;
  values: (number | null)[];
}

interface ChartProps {
  label: string;
  days: string[];
  series: ChartSeries[];
  /** Amounts are stacked bars; rates are lines. */
  stacked: boolean;
  format(value: number): string;
  tick(value: number): string;
}

const HEIGHT = 150;
const LABEL_WIDTH = 56;

function optionsOf({ days, stacked, tick }: ChartProps, colours: string[], element: HTMLElement): UPlot.Options {
  // A canvas knows no CSS variables. Read at each draw, they follow a change between light and dark.
  const paint = (variable: string) => () => getComputedStyle(element).getPropertyValue(variable);
  const axis = {
    stroke: paint("--muted"),
    font: `11px ${getComputedStyle(element).fontFamily}`,
    ticks: { show: false },
  };
  const bars = UPlot.paths.bars?.({ size: [0.72, 36] });
  return {
    width: element.clientWidth,
    height: HEIGHT,
    padding: [8, 18, 0, 0],
    legend: { show: false },
    cursor: { y: false, points: { show: false }, drag: { x: false, y: false } },
    scales: {
      x: { time: false, range: [-0.5, days.length - 0.5] },
      y: { range: (_plot, _min, max) => [0, max > 0 ? max * 1.08 : 1] },
    },
    axes: [
      {
        ...axis,
        size: 24,
        // Counted back from today, so that today is always named.
        splits(plot) {
          const step = Math.ceil((days.length * LABEL_WIDTH) / Math.max(plot.width - 60, LABEL_WIDTH));
          return days.map((_, index) => index).filter((index) => (days.length - 1 - index) % step === 0);
        },
        grid: { show: false },
        values: (_plot, splits) => splits.map((index) => (days[index] ? calendarDay(days[index]) : "")),
      },
      {
        ...axis,
        size: 46,
        space: 28,
        grid: { stroke: paint("--line"), width: 1 },
        values: (_plot, splits) => splits.map(tick),
      },
    ],
    series: [
      {},
      ...colours.map((colour) =>
        stacked
          ? { fill: paint(colour), width: 0, paths: bars, points: { show: false } }
          : { stroke: paint(colour), width: 1.6, points: { show: true, size: 3.5, width: 0, fill: paint(colour) } },
      ),
    ],
  };
}

export function Chart(props: ChartProps) {
  const { label, days, series, stacked, format } = props;
  const holder = useRef<HTMLDivElement>(null);
  const [pointed, setPointed] = useState<number | null>(null);

  useEffect(() => {
    const element = holder.current;
    if (!element) return;
    const upTo = (count: number) =>
      days.map((_, day) => series.slice(0, count).reduce((sum, { values }) => sum + (values[day] ?? 0), 0));
    // Each bar is drawn from the axis, so the tallest goes first.
    const drawn = series.map((one, index) => (stacked ? { ...one, values: upTo(index + 1) } : one)).reverse();
    const colours = drawn.map(({ colour }) => colour);
    const plot = new UPlot(
      { ...optionsOf(props, colours, element), hooks: { setCursor: [({ cursor }) => setPointed(cursor.idx ?? null)] } },
      [days.map((_, index) => index), ...drawn.map(({ values }) => values)],
      element,
    );
    const resizes = new ResizeObserver(() => plot.setSize({ width: element.clientWidth, height: HEIGHT }));
    resizes.observe(element);
    const scheme = matchMedia("(prefers-color-scheme: dark)");
    scheme.onchange = () => plot.redraw();
    return () => {
      scheme.onchange = null;
      resizes.disconnect();
      plot.destroy();
    };
  }, [JSON.stringify([days, series]), state.language]);

  const day = pointed === null ? undefined : days[pointed];
  return (
    <div class="chart">
      <div ref={holder} role="img" aria-label={label} style={{ height: `${HEIGHT}px` }} />
      {pointed !== null && day && (
        <div class={`tip ${pointed < days.length / 2 ? "right" : "left"}`}>
          <b>{calendarDay(day)}</b>
          {series.map(({ name, colour, values }) => (
            <p key={name}>
              <Dot colour={colour} />
              <bdi>{name}</bdi> <span>{values[pointed] == null ? NONE : format(values[pointed])}</span>
            </p>
          ))}
        </div>
      )}
    </div>
  );
}
