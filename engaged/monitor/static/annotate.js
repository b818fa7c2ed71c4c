// Plays a session, and sends each key press to the server as it happens.

import { byId, face, html, minutes, svg } from "./draw.js";

const REACTION_S = 1;
const LEAD_S = 1;
const SLACK_S = 0.3;
const ANSWERS = { 1: "perplexed", 2: "thinking", 3: "neutral" };

const sound = byId("sound");
const unsaved = [];
let work, session, footage;

// Entries go one at a time and in order, and are tried until the server has them.
async function save(entry) {
  if (unsaved.push({ annotator: work.annotator, session: session?.key, ...entry }) > 1) return;
  while (unsaved.length) {
    const reply = await fetch("/entry", { method: "POST", body: JSON.stringify(unsaved[0]) }).catch(() => null);
    if (reply?.ok || reply?.status === 400) unsaved.shift();
    tell(reply?.ok ? "saved" : "not saved: is the server running?", reply?.ok ? "high" : "bad");
    if (!reply?.ok) {
      sound.pause();
      await new Promise((resolve) => setTimeout(resolve, 1000));
    }
  }
}

function tell(text, tone) {
  byId("saved").textContent = text;
  byId("saved").className = tone;
}

const isDone = (some, { turn }) =>
  work.task === "hesitation" ? some.marks.some((mark) => mark.turn === turn) : some.played.includes(turn);

function turnAt(t) {
  const reach = (turn) => (work.task === "hesitation" ? Infinity : turn.end_s + REACTION_S);
  const turn = session.turns.findLast((turn) => turn.start_s <= t);
  return turn && t <= reach(turn) ? turn : undefined;
}

async function open(number) {
  sound.pause();
  footage = undefined;
  byId("session").value = number;
  session = work.sessions[number];
  sound.src = `/sessions/${number}/sound`;
  seek(session.turns.find((turn) => !isDone(session, turn)));
  const opened = { number, ...(await (await fetch(`/sessions/${number}/poses`)).json()) };
  if (session === work.sessions[number]) footage = opened;
}

function seek(turn) {
  sound.currentTime = Math.max(0, (turn?.start_s ?? 0) - LEAD_S);
}

function mark(fields) {
  const turn = turnAt(sound.currentTime);
  if (!turn) return tell("the robot does not have the turn now", "low");
  const made = { turn: turn.turn, t_s: Number(sound.currentTime.toFixed(2)), ...fields };
  session.marks.push(made);
  save(made);
}

function notePlayed() {
  const ranges = Array.from(sound.played, (_, at) => [sound.played.start(at), sound.played.end(at)]);
  for (const { turn, start_s, end_s } of session.turns) {
    if (!session.played.includes(turn) && ranges.some(([a, b]) => a <= start_s + SLACK_S && b >= end_s)) {
      session.played.push(turn);
      save({ kind: "played", turn });
    }
  }
}

function onKey(event) {
  if (!session || event.repeat || event.altKey || event.metaKey) return;
  const [key, now] = [event.key.toLowerCase(), sound.currentTime];
  if (key === "u" || (key === "z" && event.ctrlKey)) {
    if (session.marks.pop()) save({ kind: "undo" });
  } else if (event.ctrlKey) return;
  else if (key === " ") sound.paused ? sound.play() : sound.pause();
  else if (key === "e" && work.task !== "hesitation") mark({ kind: "press" });
  else if (key in ANSWERS && work.task === "hesitation") mark({ kind: "answer", answer: ANSWERS[key] });
  else if (key === "arrowleft") seek(session.turns.findLast((turn) => turn.start_s < now - 0.5));
  else if (key === "arrowright") seek(session.turns.find((turn) => turn.start_s > now + LEAD_S + 0.01) ?? session.turns.at(-1));
  else if (key === "n") open((work.sessions.indexOf(session) + 1) % work.sessions.length);
  else return;
  event.preventDefault();
}

function draw() {
  const now = sound.currentTime;
  const turn = session.turns.find((turn) => turn.start_s <= now && now <= turn.end_s);
  byId("floor").textContent = `${minutes(now)}  ${turn ? `The robot has the turn (${turn.turn})` : "Not the robot's turn"}${sound.paused ? ", paused" : ""}`;
  byId("floor").className = turn ? "high" : "soft";
  const done = session.turns.filter((turn) => isDone(session, turn)).length;
  byId("progress").textContent = `${done} of ${session.turns.length} turns done; marks: ${session.marks.length}`;

  const x = (t) => (700 * t) / (session.turns.at(-1)?.until_s ?? 1);
  byId("strip").replaceChildren(
    ...session.turns.map((turn) =>
      svg("rect", { x: x(turn.start_s), width: x(turn.end_s - turn.start_s), y: 22, height: 20, class: isDone(session, turn) ? "high" : "soft faint" }),
    ),
    ...session.marks.map((mark) => svg("circle", { cx: x(mark.t_s), cy: 11, r: 4, class: "low" })),
    svg("path", { d: `M${x(now)} 2v50`, class: "trace" }),
  );
  if (footage) drawListener(now);
}

function drawListener(now) {
  const picture = byId("picture");
  picture.hidden = !footage.pictures;
  byId("heads").toggleAttribute("hidden", footage.pictures);
  if (footage.pictures) {
    const source = `/sessions/${footage.number}/picture/${now.toFixed(2)}`;
    if (picture.complete && picture.getAttribute("src") !== source) picture.src = source;
    return;
  }
  const [t, heads] = footage.poses.findLast(([t]) => t <= now + 0.05) ?? [-Infinity, []];
  const absence = svg("text", { "text-anchor": "middle" }, now - t > 1 ? "sound only" : "nobody in view");
  const faces = now - t > 1 ? [] : heads.map((angles, at) => face(90 * (at - (heads.length - 1) / 2), 0, angles));
  byId("heads").replaceChildren(...(faces.length ? faces : [absence]));
}

const ask = async (annotator) => (await fetch(`/work?${new URLSearchParams({ annotator })}`)).json();

byId("start").onsubmit = async (event) => {
  event.preventDefault();
  const traits = [...byId("traits").querySelectorAll("input")].map((input) => input.valueAsNumber);
  const given = traits.filter(Number.isFinite);
  if (given.length && given.length < traits.length) return tell("give all five scores, or none", "bad");
  work = await ask(byId("name").value);
  if (given.length) save({ kind: "traits", traits });
  byId("who").textContent = work.annotator;
  byId("session").replaceChildren(...work.sessions.map(({ name }, value) => html("option", { value }, name)));
  for (const note of document.querySelectorAll("[data-task]")) note.hidden = note.dataset.task !== work.task;
  for (const id of ["welcome", "stage", "guide"]) byId(id).hidden = id === "welcome";
  open(Math.max(0, work.sessions.findIndex((some) => some.turns.some((turn) => !isDone(some, turn)))));
  setInterval(draw, 50);
};
byId("session").onchange = ({ target }) => {
  target.blur();
  open(Number(target.value));
};
sound.ontimeupdate = notePlayed;
addEventListener("keydown", onKey);
addEventListener("beforeunload", (event) => unsaved.length && event.preventDefault());

const { traits } = await ask("");
byId("traits").replaceChildren(...traits.map((name) => html("label", {}, `${name} `, html("input", { type: "number", step: "any", min: -1000, max: 1000 }))));
