// The score and the events over time.

import { svg } from "./draw.js";

export const BEHAVIORS = ["backchannel", "laughter", "nod", "gaze"];
export const SHOWN_S = 60;

const WIDTH = 700;
const HEIGHT = 140;
const LANE = 19;
const OTHERS = { barge_in: "barge-in", attention_lapse: "lapse", shake: "shake", arrive: "arrives", leave: "leaves" };

export function timeline({ now, turns, trace, events, setup }) {
  const x = (t) => Math.max(0, WIDTH * (1 - (now - t) / SHOWN_S));
  const y = (score) => HEIGHT * (1 - score);
  const laneY = (index) => HEIGHT + LANE * (index + 1);
  const label = (text, at) => svg("text", { x: -8, y: at + 4, "text-anchor": "end" }, text);
  const rule = (at, more) => svg("line", { x2: WIDTH, y1: at, y2: at, class: "rule", ...more });

  const bars = [...turns.values()].flatMap(({ start, end, score, engaged, turn }) => {
    const place = { x: x(start), width: x(end) - x(start), y: y(score ?? 1), height: HEIGHT * (score ?? 1) };
    const tone = score === null ? "unknown" : engaged ? "high" : "low";
    const text = `${turn}: ${score?.toFixed(2) ?? "?"}`;
    const caption = svg("text", { x: place.x + 4, y: HEIGHT - 5 }, place.width > 48 ? text : "");
    return [svg("rect", { ...place, class: `${tone} faint` }), caption];
  });
  const line = trace.map((point, at) => {
    const joined = at && trace[at - 1].score !== null && point.t - trace[at - 1].t < 1;
    return point.score === null ? "" : `${joined ? "L" : "M"}${x(point.t)} ${y(point.score)}`;
  });
  const marks = events.map(({ kind, start, end, t }) => {
    if (kind in OTHERS) return svg("text", { x: x(t), y: laneY(4) + 4, "text-anchor": "middle" }, OTHERS[kind]);
    const [lane, width] = [BEHAVIORS.indexOf(kind), Math.max(3, x(end) - x(start))];
    return lane < 0 ? "" : svg("path", { d: `M${x(start)} ${laneY(lane)}h${width}`, class: `lane ${kind}` });
  });
  return [
    ...[0, 1].flatMap((score) => [rule(y(score)), label(score, y(score))]),
    rule(y(setup.threshold), { class: "soft", "stroke-dasharray": "3 5" }),
    label(setup.threshold, y(setup.threshold)),
    ...BEHAVIORS.flatMap((name, index) => [rule(laneY(index)), label(name, laneY(index))]),
    ...[60, 45, 30, 15, 0].map((ago) =>
      svg("text", { x: x(now - ago), y: laneY(5), "text-anchor": ago ? "middle" : "end" }, ago ? `−${ago} s` : "now"),
    ),
    ...bars,
    svg("path", { d: line.join(""), class: "trace" }),
    ...marks,
  ];
}
