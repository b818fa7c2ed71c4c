// What the pages share. Text only ever goes in through textContent, so it stays text.

export const byId = (id) => document.getElementById(id);

function build(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children);
  return node;
}

export const html = (tag, attributes = {}, ...children) =>
  build(document.createElement(tag), attributes, children);

export const svg = (tag, attributes = {}, ...children) =>
  build(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

export const radians = (degrees) => (degrees * Math.PI) / 180;

export const minutes = (s) => `${Math.floor(s / 60)}:${String(Math.floor(s % 60)).padStart(2, "0")}`;

// A face as the camera sees it, 100 units tall.
export function face(x, y, [yaw, pitch, roll]) {
  const [across, down] = [38 * Math.sin(radians(yaw)), -48 * Math.sin(radians(pitch))];
  const eye = (side) => svg("circle", { cx: across + side * 15 * Math.cos(radians(yaw)), cy: down - 8, r: 4 });
  return svg(
    "g",
    { transform: `translate(${x} ${y}) rotate(${roll})` },
    svg("ellipse", { rx: 40, ry: 50, class: "skull" }),
    eye(-1),
    eye(1),
    svg("path", { d: `M${across} ${down - 2}L${1.35 * across} ${1.35 * down + 12}L${across} ${down + 15}`, "stroke-width": 2 }),
    svg("path", { d: `M${across - 11} ${0.8 * down + 27}h22`, "stroke-width": 2 }),
  );
}
