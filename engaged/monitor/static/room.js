// The scene from above: the sensor at the top, and the people below it, facing it.

import { radians, svg } from "./draw.js";

const STALE_S = 1.5;

export function roomView({ scene, gaze }, frame, now) {
  const seeing = frame && frame.t > now - STALE_S && !frame.blind;
  const heads = seeing ? frame.heads.filter((head) => head.confidence >= scene.min_confidence) : [];
  const positions = heads.map((head) => head.position_m ?? [0, 0, 1]);
  const furthest = Math.max(1.5, ...[...positions, ...Object.values(scene.objects_m)].map(([x, , z]) => Math.max(z, 1.4 * Math.abs(x))));
  const scale = 200 / Math.ceil(2 * furthest) * 2;
  // Seen from above with z down the page, the image's right is the page's left.
  const spot = ([x, , z]) => [-x * scale, z * scale];
  const dot = ([cx, cy], r, tone) => svg("circle", { cx, cy, r, class: tone });
  const caption = ([x, y], text, below) => svg("text", { x, y: y + below, "text-anchor": "middle" }, text);

  const people = heads.flatMap((head, index) => {
    const [yaw, pitch] = [radians(head.yaw_deg), radians(head.pitch_deg)];
    const ray = [Math.sin(yaw) * Math.cos(pitch), -Math.sin(pitch), -Math.cos(yaw) * Math.cos(pitch)];
    const offset = scene.robot_head_m.map((metres, axis) => metres - positions[index][axis]);
    const along = offset.reduce((sum, metres, axis) => sum + metres * ray[axis], 0);
    const looking = along > 0 && Math.hypot(...offset) ** 2 - along ** 2 <= gaze.radius_m ** 2;
    const [from, to] = [0, Math.hypot(...offset)].map((far) => spot(positions[index].map((metres, axis) => metres + far * ray[axis])));
    const tone = looking ? "gaze" : "soft";
    return [
      svg("path", { d: `M${from}L${to}`, class: `trace ${tone}`, "stroke-dasharray": looking ? "" : "4 5" }),
      dot(from, 11, tone),
      caption(from, `${head.person.slice(0, 16)}: looks ${looking ? "at the robot" : "away"}`, 28),
    ];
  });
  const robot = spot(scene.robot_head_m);
  const absence = seeing ? "nobody in view" : `unknown: ${frame?.blind ? "the camera is blind" : "no head pose"}`;
  return [
    dot(robot, gaze.radius_m * scale, "gaze faint"),
    dot(robot, 9, ""),
    caption(robot, "robot", -16),
    ...Object.entries(scene.objects_m).flatMap(([name, at]) => [dot(spot(at), 6, "low"), caption(spot(at), name, -11)]),
    ...(heads.length ? people : [caption([0, 130], absence, 0)]),
  ];
}
