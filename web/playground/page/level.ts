/** Draws any collision mesh as a blockout: a metre grid, with slopes coloured by whether they can be climbed. */

import * as three from "three";
import { RADIANS, type Setup } from "./arena.js";

/** Past this many triangles, outlines take too long to find and are too dense to read. */
const MOST_OUTLINED = 20_000;

const DECLARATIONS = `
  uniform float ground, steepest;
  varying vec3 place;
  float pixelHeight;
  float band(float at, float middle, float reach) {
    return clamp((reach - abs(at - middle)) / pixelHeight + 0.5, 0.0, 1.0);
  }
  float grid(vec2 at, float width) {
    vec2 pixel = fwidth(at) + 1e-6;
    vec2 line = 1.0 - smoothstep(width - pixel, width + pixel, abs(fract(at + 0.5) - 0.5));
    // Lines fade out where they would be finer than the pixels.
    line *= min(vec2(1.0), 2.0 * width / pixel) * (1.0 - smoothstep(0.1, 0.4, pixel));
    return max(line.x, line.y);
  }`;

const PAINT = `
  vec3 outward = normalize(gl_FrontFacing ? vNormal : -vNormal) * mat3(viewMatrix), facing = abs(outward);
  float above = place.y - ground;
  pixelHeight = fwidth(above) + 1e-6;
  vec2 across = facing.y > 0.5 ? place.xz : vec2(facing.x > facing.z ? place.z : place.x, above);
  vec3 paint = mix(vec3(0.17, 0.19, 0.225), vec3(0.30, 0.34, 0.39), smoothstep(0.1, 0.2, abs(above)));
  vec3 ink = vec3(0.62, 0.68, 0.76);
  if (outward.y < 0.1) {
    paint = mix(vec3(0.78, 0.80, 0.83), vec3(0.03, 0.30, 0.42), band(above, 6.5, 0.5));
    paint = mix(paint, vec3(0.95, 0.25, 0.05), band(above, 5.75, 0.07));
    paint *= mix(0.66, 1.0, smoothstep(0.0, 1.2, abs(above)));
    ink = paint * 0.55;
  } else if (facing.y < steepest) {
    paint = vec3(0.62, 0.10, 0.09);
  } else if (facing.y < 0.99) {
    paint = vec3(0.90, 0.46, 0.07);
  }
  vec2 tile = floor(across / 4.0);
  paint *= 1.0 - 0.07 * mod(tile.x + tile.y, 2.0);
  diffuseColor.rgb = mix(paint, ink, max(0.2 * grid(across, 0.012), 0.42 * grid(across / 4.0, 0.006)));`;

export function buildLevel({ mesh, layered, spawns, player }: Setup): three.Object3D {
  const meshes = [mesh, ...layered.map(([part]) => part)];
  const corners = new Float32Array(9 * meshes.reduce((sum, { triangles }) => sum + triangles.length, 0));
  let filled = 0;
  meshes.forEach(({ vertices, triangles }) => {
    for (const triangle of triangles) triangle.forEach((vertex) => corners.set(vertices[vertex] ?? [], 3 * filled++));
  });
  const geometry = new three.BufferGeometry().setAttribute("position", new three.BufferAttribute(corners, 3));
  geometry.computeVertexNormals();

  const heights = spawns.map(([, y]) => y).sort((a, b) => a - b);
  const ground = { value: heights[heights.length >> 1] ?? 0 };
  const material = new three.MeshLambertMaterial({
    side: three.DoubleSide,
    polygonOffset: true,
    polygonOffsetFactor: 1,
    polygonOffsetUnits: 1,
  });
  material.onBeforeCompile = (shader) => {
    // As in the controller, a slope that is modelled at exactly the limit passes.
    const steepest = { value: Math.cos((player.slope_limit + 0.05) * RADIANS) };
    Object.assign(shader.uniforms, { ground, steepest });
    shader.vertexShader = `varying vec3 place;\n${shader.vertexShader}`.replace(
      "#include <begin_vertex>",
      "$&\nplace = position;",
    );
    shader.fragmentShader = `${DECLARATIONS}\n${shader.fragmentShader}`.replace("#include <color_fragment>", PAINT);
  };

  const level = Object.assign(new three.Mesh(geometry, material), { castShadow: true, receiveShadow: true });
  if (filled / 3 <= MOST_OUTLINED) {
    const ink = new three.LineBasicMaterial({ color: "#1a2333", transparent: true, opacity: 0.3 });
    level.add(new three.LineSegments(new three.EdgesGeometry(geometry, 20), ink));
  }
  return level;
}
