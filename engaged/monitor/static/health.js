// Each input and process, in words.

import { html } from "./draw.js";

const QUIETEST_DB = -70;

function row(name, text, tone, extra = "") {
  return html("tr", {}, html("th", {}, name), html("td", { class: `text ${tone}` }, text), html("td", {}, extra));
}

function streamRow(name, stream, missing, extra) {
  if (stream.state === "absent") return row(name, missing, "unknown");
  if (stream.state === "stale") return row(name, `nothing for ${stream.age_s.toFixed(0)} s`, "bad");
  const lost = stream.drops ? `, ${stream.drops} lost` : "";
  return row(name, `working, ${stream.rate_hz.toFixed(0)} messages a second${lost}`, "", extra);
}

function level(db) {
  const bar = html("div");
  bar.style.width = `${100 * Math.max(0, 1 - (db ?? QUIETEST_DB) / QUIETEST_DB)}%`;
  return html("div", { class: `meter ${db > -1 ? "bad" : "high"}`, title: `level: ${db ?? "silent"} dB` }, bar);
}

export function healthRows({ streams, nodes, refused, last_refusal, recording_problem }) {
  const { level_db, reference_db, echo_delay_s } = nodes.voice.notes;
  const referenced = streams["sensor.robot_audio"].state !== "absent";
  const echo =
    typeof echo_delay_s === "number"
      ? `cancelled; its echo comes after ${Math.round(1000 * echo_delay_s)} ms`
      : referenced
        ? "a reference arrives, and no echo of it is heard"
        : "no reference so far";
  const troubled = Object.entries(nodes).filter(
    ([, node]) => node.problem || node.restarts || node.drops || !["running", "finished"].includes(node.state),
  );
  return [
    streamRow("Microphone", streams["sensor.audio"], "no sound has arrived", level(level_db)),
    row("Robot's voice", echo, referenced || echo_delay_s ? "" : "unknown", level(reference_db)),
    streamRow("Head pose", streams["sensor.head"], "no frame has arrived"),
    ...troubled.map(([name, { problem, state, restarts, drops }]) =>
      row(name, problem ?? `${state}; restarted ${restarts} times, dropped ${drops} messages`, "bad"),
    ),
    ...(troubled.length ? [] : [row("Processes", `all ${Object.keys(nodes).length} are well`, "")]),
    ...(refused ? [row("Refused", `${refused} messages; the last: ${last_refusal}`, "bad")] : []),
    ...(recording_problem ? [row("Recording", recording_problem, "bad")] : []),
  ];
}
