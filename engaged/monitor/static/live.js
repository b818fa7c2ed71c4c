// Keeps what the daemon has published lately, and redraws the page from it.

import { byId, face, html } from "./draw.js";
import { healthRows } from "./health.js";
import { roomView } from "./room.js";
import { BEHAVIORS, SHOWN_S, timeline } from "./timeline.js";

let state;

function take(message) {
  const { topic } = message;
  if (topic === "setup") {
    state = { setup: message, now: 0, turns: new Map(), trace: [], events: [], latest: {} };
    return;
  }
  state.now = Math.max(state.now, message.t);
  state.latest[topic] = message;
  if (topic === "engagement.recent") state.trace.push(message);
  if (topic.startsWith("event.")) state.events.push(message);
  const over = state.turns.get(message.turn)?.kind === "turn";
  if (topic === "engagement.turn" || (topic === "engagement.live" && !over)) {
    state.turns.set(message.turn, message);
    state.result = message;
  }
}

function forget() {
  const recent = (message) => message.t > state.now - SHOWN_S;
  state.trace = state.trace.filter(recent);
  state.events = state.events.filter(recent);
  state.turns = new Map([...state.turns].filter(([, turn]) => recent(turn)));
}

function meterRow(name, p, colour, title = "") {
  const bar = html("div");
  bar.style.width = `${100 * (p ?? 0)}%`;
  return html(
    "tr",
    { title },
    html("td", {}, name),
    html("td", { class: "full" }, html("div", { class: `meter ${p === null ? "unknown" : colour}` }, bar)),
    html("td", { class: p === null ? "unknown" : "" }, p === null ? "unknown" : p.toFixed(2)),
  );
}

function drawResult(result) {
  const tone = result?.score == null ? "unknown" : result.engaged ? "high" : "low";
  byId("score").className = `big ${tone}`;
  byId("score").textContent = result?.score?.toFixed(2) ?? "unknown";
  byId("behaviors").replaceChildren(
    ...BEHAVIORS.map((name) => meterRow(name, result?.behaviors[name] ?? null, name, result?.degraded[name])),
  );
  if (!result) {
    byId("heading").textContent = "No turn yet";
    byId("verdict").textContent = "";
    return;
  }
  const who = result.person === null ? "" : `, person ${result.person}`;
  byId("heading").textContent = `Turn ${result.turn}${result.kind === "live" ? " so far" : ""}${who}`;
  // Every turn starts with nothing seen, so a turn in progress gets no verdict.
  const lately = state.latest["engagement.recent"]?.score;
  const judged = result.kind === "turn" ? { high: "engaged", low: "not engaged" }[tone] : lately && `recent listening: ${lately.toFixed(2)}`;
  const verdict = result.present === false ? "nobody in view" : judged;
  byId("verdict").textContent = [verdict, ...new Set(Object.values(result.degraded))].filter(Boolean).join("; ");
  const { name, character, fitted } = result.model;
  byId("model").textContent = `model: ${name}, as ${character}${fitted ? "" : " (not fitted to labels)"}`;
}

function drawExtensions({ "state.answering": answering, "robot.motion": motion }) {
  byId("answering").hidden = !answering;
  byId("listening").hidden = !motion;
  if (answering) {
    const known = answering.t > state.now - 3;
    const row = (name) => meterRow(name, known ? answering[name] : null, "backchannel");
    byId("states").replaceChildren(...["perplexed", "thinking", "neutral"].map(row));
  }
  if (motion) byId("motion").replaceChildren(face(0, 0, [motion.yaw_deg, motion.pitch_deg, motion.roll_deg]));
}

function draw() {
  const { health } = state.latest;
  drawResult(state.result);
  drawExtensions(state.latest);
  byId("timeline").replaceChildren(...timeline(state));
  byId("room").replaceChildren(...roomView(state.setup, state.latest["sensor.head"], state.now));
  byId("health").replaceChildren(...(health ? healthRows(health) : []));
  byId("recording").textContent = health?.recording ? "● recording" : "";
}

function connect() {
  const stream = new EventSource("/stream");
  stream.onmessage = ({ data }) => {
    JSON.parse(data).forEach(take);
    forget();
    if (!document.hidden) draw();
    byId("connection").textContent = "live";
    byId("connection").className = "high";
  };
  stream.onerror = () => {
    stream.close();
    byId("connection").textContent = "the daemon is away; this is what it last said";
    byId("connection").className = "bad";
    setTimeout(connect, 1000);
  };
}

connect();
